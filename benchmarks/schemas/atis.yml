fromloc.city_name: The city that the flight leaves from
toloc.city_name: The city that the flight goes to
stoploc.city_name: The city where the flight stops over
depart_date.day_name: The day of the week of the departure
depart_date.day_number: The day of the month of the departure
depart_date.month_name: The month of the departure
depart_time.period_of_day: The part of the day of the departure, such as morning
depart_time.time: The clock time of the departure
arrive_time.time: The clock time of the arrival
airline_name: The name of the airline
round_trip: Whether the trip is one way or a round trip
cost_relative: A wish for the cheapest or dearest fare
flight_mod: A wish for the earliest, latest or shortest flight
class_type: The class of the seat
flight_stop: Whether the flight is nonstop
flight_number: The number of the flight
