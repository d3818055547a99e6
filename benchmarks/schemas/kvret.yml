date: The day of an event or a forecast
time: The time of day of an event
event: The kind of event in the calendar, such as a meeting
party: Who else attends the event
location: The city for a weather forecast
weather_attribute: A weather condition, such as rain
poi_type: The kind of place to drive to
poi: The name of a particular place to drive to
distance: How near the place is, such as the nearest
traffic_info: The traffic on the route
