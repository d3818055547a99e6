datetime: La fecha o la hora
reminder__todo: La tarea que hay que recordar
reminder__noun: La palabra recordatorio
weather__attribute: Una condición del tiempo, como lluvia o frío
weather__noun: La palabra para el tiempo, el clima o el pronóstico
location: La ciudad o el lugar
