date_from: The day of check-in, when the stay begins
date_to: The day of check-out, when the stay ends
date: The day of some other booking or event
date_period: How many nights, days or weeks the stay lasts
time: A time of day
time_period: A length of time in minutes or hours
adults: The number of adults
kids: The number of children
people: The number of people
rooms: The number of rooms
person_name: The name of the guest
