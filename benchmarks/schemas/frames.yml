dst_city: The city to travel to
or_city: The city to leave from
str_date: The date on which the trip starts
end_date: The date on which the trip ends
budget: The most money that the traveller can spend
n_adults: The number of adults
n_children: The number of children
category: The star rating of the hotel
seat: The class of the seat on the flight
duration: How many days the trip lasts
name: The name of the hotel
