day: The day of the week of the booking or the journey
people: How many people the booking is for
area: The part of town
price: The price range
dest: Where the train or taxi goes to
depart: Where the train or taxi leaves from
type: The type of hotel or attraction
name: The name of a hotel, restaurant or attraction
food: The cuisine of the restaurant
arrive: The time by which to arrive
leave: The time after which to leave
time: The time of the restaurant booking
stay: How many nights to stay
stars: The star rating of the hotel
