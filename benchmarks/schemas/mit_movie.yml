ACTOR: The name of an actor or actress who stars in the movie
CHARACTER: The name of a fictional character in the movie
DIRECTOR: The name of the person who directed the movie
GENRE: The genre of the movie, such as comedy or horror
PLOT: What the movie is about, its story or theme
RATING: The age rating of the movie, such as PG-13 or R
RATINGS_AVERAGE: How well viewers rated the movie, in stars or in words
REVIEW: A request for reviews, or what critics said of the movie
SONG: A song or piece of music in the movie
TITLE: The title of the movie
TRAILER: A request for a trailer or clip of the movie
YEAR: The year or decade in which the movie was released
