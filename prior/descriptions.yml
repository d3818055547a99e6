# Model-written descriptions of the slots of text/, from which describe.py learns.
accommodation: The kind of lodging or berth to sleep in
account_number: The number that identifies the customer's account
account_type: Checking, savings or another kind of account
activity: What the user wants to do
actor: A performer who appears in the film or series
address: The street and house number
adults: How many grown-ups there are
age: How old the person is
age_rating: The certificate that says which ages may watch
airline: The company that operates the flight
album: The record that the user wants to hear
amenity: A facility that the place should offer, like a pool or wifi
amount: The sum of money
animal: The kind of animal
app: The application to open or use
appliance: The household machine concerned
area: The neighbourhood or district
arrival_port: The port where the crossing ends
arrival_time: When the traveller wants to get there
artist: The singer or band
attraction: The sight to visit
attribute: A quality that the item should have
author: Who wrote the book
avoid: What the route should stay away from
bank: The name of the bank
battery_level: How full the battery is
bedrooms: How many bedrooms the home has
body_part: Where on the body it hurts
booking_reference: The confirmation code of the reservation
branch: Which branch or office
brand: The maker of the product
breed: The breed of the pet
brightness: How bright the light should be
budget: The most that the customer wants to pay
business_name: What the business is called
cabin_class: The class of travel on the plane
cabin_type: The kind of cabin on the ship
car_model: The make and model of the car
car_type: The size or kind of car
card_digits: The last digits of the payment card
card_number: The full number of the card
card_type: The kind of payment card
cargo: The goods to be shipped
carrier: The company that delivers the parcel or provides the line
case_number: The reference of the case
category: The kind of thing that is searched for
channel: The TV channel
check_in_date: The day of arriving at the hotel
check_out_date: The day of leaving the hotel
children: How many kids are coming
cinema: The movie theater
city: The name of a town or city
color: The colour of the item
company: The name of a business or employer
competition: The league or tournament
composer: Who wrote the music
condition: The state that something is in
contact_name: The person to call or write to
country: The name of a country
crust: The base of the pizza
cuisine: The style of cooking, like Thai or Mexican
data_allowance: How much mobile data the plan includes
data_amount: The gigabytes to add
date: The day on which it takes place
date_of_birth: When the person was born
decade: The era that it is from
delivery_date: When the parcel should come
department: The department or team concerned
departure_city: Where the journey starts
departure_date: The day of leaving
departure_port: The port where the crossing begins
departure_time: When the traveller wants to set off
deposit: The money paid up front
description: What someone or something looks like
designer: Who designed it
destination: The place that the user is going to
destination_account: The account that receives the money
destination_city: The city where the journey ends
device: The gadget to control or repair
diet: The diet that the food must suit
dietary: Dietary needs or allergies
difficulty: How hard it is
director: The filmmaker who made the film
dish: The meal that the user wants to eat or cook
distance: How far away it may be
doctor_name: The doctor to see
document: The paper or certificate needed
dosage: The strength or dose of the medicine
drink: The beverage that is ordered
dropoff_location: Where the passenger wants to be taken
duration: How long it lasts
email: The customer's email address
employment_type: Whether the job is full time or part time
end_date: The last day of the period
end_time: The time at which it finishes
episode: Which episode of the show
equipment: The gear or tools needed
error_code: The code that the device displays
event: The occasion or happening
event_name: What the appointment is called
event_title: The subject of the calendar entry
excluded_ingredient: What to leave out of the food
extra: An add-on to the order
fault: What is wrong with the machine
feature: Something that it should have or be able to do
film: The movie to watch
fixture: The fitting in the house that needs work
flavor: The flavour wanted
flight_number: The code of the flight
floor: Which storey of the building
flower: The kind of flowers
food: Something to eat
form: The form that the medicine comes in
format: The format or edition wanted
frequency: How often it repeats
fuel: The kind of energy supplied
fuel_type: What the vehicle runs on
game: The name of the game
gender: Whether it is for men or women
genre: The style of music, film or book
guests: How many people will stay
host: Who presents the programme
hotel_name: The hotel to stay at
incident_type: What kind of incident happened
income: How much the applicant earns
ingredient: A foodstuff that goes into the recipe
instructor: The teacher of the class
instrument: The musical instrument
insurer: The insurance company
invoice_number: The number on the bill
issue: The trouble that the customer reports
item: The thing to buy or add to the list
job_title: The position or role
label: The name to give the alarm or timer
landmark: A well-known spot nearby
language: The language spoken or wanted
lesson_mode: Whether lessons are online or in person
level: The level or setting
license_plate: The registration of the vehicle
line: The bus or metro line
list_name: Which list it goes on
location: Where it is or takes place
lyrics: Some words from the song
material: What it is made of
meal: Breakfast, lunch or dinner
media_type: The kind of content, like videos or photos
medication: The name of the drug
medicine: The remedy given
merchant: The shop that took the payment
message: What the text should say
message_text: The words to send
meter_reading: The figure on the meter
metric: The quantity to report on
mileage: How far the car has been driven
milk: The kind of milk in the drink
mode: The mode to use
model: The model of the product
month: The month of the year
mood: The feeling or atmosphere wanted
museum: The museum to visit
nationality: The citizenship of the person
network: The network to use
new_time: The time to move it to
note: A remark to record
occasion: What is being celebrated
occupation: What the person does for a living
opponent: The team that is played against
order_id: The number of the customer's order
order_type: The kind of order
origin: The place that the user starts from
parking_type: The kind of car park
part: The component or spare part
party_size: The number of people at the table
passengers: How many are travelling
payment_method: How the customer pays
payment_reference: The note that goes with the transfer
performer: Who is on stage
period: The stretch of time to look at
person_name: The customer's full name
pet_name: What the pet is called
phone: A telephone number to reach the customer on
phone_type: Which of a contact's numbers to ring
pickup_location: Where to collect the passenger
pickup_time: When to be collected
place_type: The sort of place to look for
plan: The subscription or package
platform: The site or system that it is on
player: The name of the athlete
playlist: The name of the playlist
plot: What happens in the story
podcast: The podcast to listen to
poi_type: The category of the point of interest
policy_number: The number of the insurance policy
postcode: The postal or zip code
price: What it costs
price_range: How pricey it should be, from budget to upscale
priority: How urgent it is
problem: What has gone wrong
product: The article that the customer bought or wants
promo_code: The voucher for a discount
property_type: The kind of home
publisher: Who published it
purpose: What it is for
quantity: How many of the item
radio_station: The station to tune in to
railcard: The traveller's discount card
rate_type: Whether the interest is fixed or variable
rating: The score that people gave it
reason: Why the customer asks for it
recipient: Who it is sent to
recipient_name: The name of the person who receives it
region: The region or territory
relation: A family member, friend or colleague
reminder: What to be reminded of
reminder_text: The thing that the user must not forget to do
resolution: What the customer wants done about it
restaurant: The place to order food from
restaurant_name: What the restaurant is called
return_date: The day of coming back
road: The street or motorway
road_condition: What the roads are like
room: The room of the house
room_number: The number of the room
room_type: The kind of hotel room
route_type: The kind of route
salary: The pay for the job
scene: The preset for the smart home
season: Which season of the series
seat_class: The class of the ticket
seat_type: The kind of seat
seating: Where the guests would like to sit
seller: Who is selling it
sender: Who the message is from
serial_number: The serial number of the device
service: The service that the customer wants
servings: How many portions
shift: The working hours
show: The name of the programme
size: How big it is
skill: An ability that the candidate has
software: The computer program
song: The track to play
sort_order: Which results come first, like the newest or the best
sound: The sound to play
source_account: The account that the money comes from
source_currency: The currency to convert from
source_language: The language to translate from
specialty: The kind of doctor
speed: How fast it is
spice_level: How hot the food should be
sport: The sport concerned
stars: How many stars it has
start_date: The first day of the period
start_time: The time at which it begins
station: The name of the station
statistic: The figure that is asked about
status: The state that it is in
stock: The share to trade
stops: Whether the journey is direct or has changes
storage: The capacity of the disk or phone
store: The shop to buy from
style: The look or style wanted
subject: The subject to study
superlative: A word such as largest or oldest
symptom: What the patient complains of
target_account: The account to pay into
target_currency: The currency to convert to
target_language: The language to translate into
tariff: The pricing plan
task: The job to be done
team: The sports club
temperature: The degrees to set
theme: The theme that it should have
ticket_id: The reference of the support request
ticket_type: The kind of ticket
time: The hour at which it takes place
time_of_day: Morning, afternoon, evening or night
title: The name of the film, book or other work
topic: What it is about
topping: What goes on top of the food
tracking_number: The code for following the parcel
trade: The kind of tradesperson needed
train_name: The name of the train
trait: A quality of character
transmission: Whether the gearbox is manual or automatic
transport_mode: The means of getting there
travel_class: First or second class
trip_type: Single or return
unit: The unit of measurement
username: The name that the user logs in with
vehicle: The customer's car or van
vehicle_type: The kind of vehicle
venue: Where the show is held
venue_type: The kind of bar, club or hall
version: The release number of the software
volume: How loud it should be
waypoint: A place to pass through on the way
weather_condition: The weather that is asked about, like snow or sun
weight: How heavy it is
word: The word to define or spell
work_mode: Whether the job is remote or on site
year: The year that it dates from
