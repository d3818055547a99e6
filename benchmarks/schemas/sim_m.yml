movie: The title of the movie
theatre_name: The name of the cinema
date: The day of the showing
time: The time of the showing
num_tickets: How many tickets to buy
