Amenity: A feature or service of the restaurant, such as parking or outdoor seating
Cuisine: The type of cuisine that the restaurant serves
Dish: A particular dish, food or drink
Hours: When the restaurant is open
Location: Where the restaurant is, or how near it is
Price: How cheap or expensive the restaurant is
Rating: How good the restaurant is, in stars or reviews
Restaurant_Name: The name of the restaurant
