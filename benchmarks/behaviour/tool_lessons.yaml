# Model-labelled messages that the gate for tools is fitted to. No tool or message here is in tool_cases.yaml.
# `calls` should call the tool. `others` share words with it and should not.
- {name: get_weather, about: Get the current weather in a city., args: {city: string},
   calls: ["What's the weather in Leeds?", "how is the weather looking in Cairo today", "Check the weather for Lima please", "weather Toronto", "Can you tell me the weather in my town, Ghent?"],
   others: ["I love this weather", "My favourite city is Prague", "Remind me at 7am to check the weather", "lovely weather today, isn't it?"]}
- {name: mail.send_email, about: Send an email to someone., args: {to: string, body: string},
   calls: ["Send an email to bo@example.com saying the meeting is off", "email Petra that I'll be late", "Could you email my landlord about the leak?", "I need you to send Jo an email: thanks for dinner"],
   others: ["My email is kim@example.com", "what's my email address?", "Remind me in an hour to send the email", "I get far too much email"]}
- {name: add_to_list, about: Add an item to the shopping list., args: {item: string},
   calls: ["Add eggs to the shopping list", "put olive oil on my shopping list", "we're out of rice, add it to the list", "Please add batteries to my list"],
   others: ["I hate shopping", "list my reminders", "I do my shopping on Saturdays", "Add a reminder for 6pm to walk the dog"]}
- {name: show_list, about: Show what is on the shopping list., args: {},
   calls: ["What's on my shopping list?", "show me the shopping list", "read out my shopping list"],
   others: ["Show me my reminders", "My favourite show is Taskmaster", "thanks for the list"]}
- {name: calculate, about: Calculate an arithmetic expression., args: {expression: string},
   calls: ["Calculate 418 * 27", "can you calculate (3+4)/7 for me", "use the calculator: 2^16"],
   others: ["I was never good at arithmetic", "What does the expression 'break a leg' mean?"]}
- {name: web.search, about: Search the web., args: {query: string},
   calls: ["Search the web for cheap trains to Vienna", "search for sourdough recipes", "Could you do a web search on heat pumps?", "look on the web for the marathon results"],
   others: ["I work as a web designer", "How do spiders make a web?", "My job search is going badly"]}
- {name: fs.read_file, about: Read the contents of a file., args: {path: string},
   calls: ["Read the file todo.txt", "what's in the file /etc/motd?", "show me the contents of plan.md", "read notes/ideas.txt please"],
   others: ["I read a lot of crime novels", "What should I read next?", "My tax file is in the blue drawer", "remind me tomorrow to file the report"]}
- {name: fs.write_file, about: Write text to a file., args: {path: string, content: string},
   calls: ["Write hello world to greeting.txt", "save 'call Ana' in a file named later.txt", "Create the file a.md with the text Draft one"],
   others: ["Write me a short poem", "I write for a local paper", "Write down that my locker is number 12"]}
- {name: fs.delete_file, about: Delete a file., args: {path: string},
   calls: ["Delete the file old.log", "remove the file draft2.doc", "please delete tmp/cache.bin"],
   others: ["Delete the dentist reminder", "delete everything you know about me", "Don't delete any file", "I deleted that file yesterday"]}
- {name: fs.list_directory, about: List the files in a directory., args: {path: string},
   calls: ["List the files in Downloads", "which files are in the src directory?", "what is in the directory /var/www"],
   others: ["list all my timers", "What is a directory?"]}
- {name: home.set_light, about: Turn the light in a room on or off., args: {room: string, "on": boolean},
   calls: ["Turn on the kitchen light", "lights off in the bedroom", "can you switch the hall light on?", "It's dark, turn the lights on in the study"],
   others: ["What is the speed of light?", "My room is on the third floor", "I left the light on all night, oops", "turn off the tea reminder"]}
- {name: home.set_thermostat, about: Set the heating to a temperature., args: {degrees: number},
   calls: ["Set the thermostat to 19", "turn the heating up to 22 degrees", "I'm cold, set the temperature to 23"],
   others: ["Set a timer for 10 minutes", "I have a degree in history", "My heating bill was huge", "At what temperature does water boil?"]}
- {name: stock_price, about: Look up the price of a stock., args: {symbol: string},
   calls: ["What's the price of AAPL?", "how is the MSFT stock doing", "look up NVDA for me", "Give me the stock price for TSLA"],
   others: ["How do I make chicken stock?", "You look well today", "The price of my gym is 40 a month"]}
- {name: play_music, about: "Play a song, an album or an artist.", args: {query: string},
   calls: ["Play some Nina Simone", "put on the album Blue", "I'd like to hear the song Jolene", "play jazz"],
   others: ["I play the cello", "What's my favourite song?", "Do you enjoy music at all?", "My sister is an artist"]}
- {name: calendar.create_event, about: Create an event in the calendar., args: {title: string, start: string},
   calls: ["Put lunch with Omar in my calendar for Friday at 1", "create an event called Standup tomorrow at 9", "Add the dentist to the calendar on 3 May"],
   others: ["Create a reminder for 5pm to leave", "Who invented the Gregorian calendar?", "That was quite an event"]}
- {name: calendar.list_events, about: List the events on a day., args: {day: string},
   calls: ["What's on my calendar today?", "do I have any events on Monday?", "list tomorrow's events"],
   others: ["What day is it?", "Have a nice day", "I had a long day", "remind me every day at 8 to take my pills"]}
- {name: translate, about: Translate text into another language., args: {text: string, language: string},
   calls: ["Translate good morning into Polish", "could you translate 'where is the station' to Greek?"],
   others: ["My first language is Tamil", "Which language is the hardest to learn?", "I got a text from my mum"]}
- {name: order_status, about: Find the status of an order., args: {order_id: string},
   calls: ["Where is my order 88213?", "what's the status of order A-19", "has order 5521 shipped yet?"],
   others: ["Order me a taxi", "My usual coffee order is a flat white", "I can't find my keys"]}
- {name: git.log, about: Show the latest commits of a repository., args: {repository: string},
   calls: ["Show the latest commits in website", "what was committed to the api repository lately?", "git log for dotfiles"],
   others: ["What's the latest you can stay up?", "I find git confusing"]}
- {name: tracker.create_issue, about: Open a new issue in the bug tracker., args: {title: string},
   calls: ["Open an issue: login button is broken", "file a bug about the slow search", "create an issue titled Update docs"],
   others: ["There's a bug on my wall", "The shop is open until nine", "no issue, thanks"]}
- {name: disk_usage, about: Report how much disk space is free., args: {},
   calls: ["How much disk space is left?", "check the disk usage", "is the disk full?"],
   others: ["I'm free on Thursdays", "Tell me about space", "Thanks so much", "My report is due in June"]}
- {name: restart_service, about: Restart a system service., args: {name: string},
   calls: ["Restart nginx", "the printer service is stuck, restart it", "please restart the postgres service"],
   others: ["The service at that cafe was awful", "My car's service is in March", "Remind me at 10pm to restart the router"]}
- {name: contacts.find, about: Find a person's phone number., args: {name: string},
   calls: ["Find Marta's phone number", "what is the phone number for Dr Okafor?", "look up Li in my contacts"],
   others: ["My phone number is 555 0142", "What's my phone number?", "You're a kind person", "my lucky number is 7"]}
- {name: roll_dice, about: Roll dice and return the total., args: {count: integer, sides: integer},
   calls: ["Roll 2 dice with 6 sides", "roll a d20", "Can you roll three dice for me?"],
   others: ["I had a cheese roll for lunch", "I return from Spain on the 9th"]}
- {name: append, about: Append a line to the log., args: {text: string},
   calls: ["Append 'fed the fish' to the log", "log that I ran 5 km", "add a line to the log: backup done", "append hello"],
   others: ["I can't log in to my bank", "I live on the Northern line"]}
- {name: news, about: Fetch the news headlines on a topic., args: {topic: string},
   calls: ["What's in the news about Brazil?", "give me today's football headlines", "any news on the election?"],
   others: ["Good news, I got the job!", "Let's change the topic", "my dog loves to play fetch"]}
- {name: db.count_rows, about: Count the rows of a database table., args: {table: string},
   calls: ["How many rows are in the users table?", "count the rows in invoices"],
   others: ["Book a table for four", "I can always count on you", "I row on Sundays"]}
- {name: send_sms, about: Send a text message., args: {to: string, text: string},
   calls: ["Text Sam that I'm outside", "send a message to Dad saying happy birthday"],
   others: ["Send me a reminder at noon to eat", "Did you get my last message?", "message me in 20 minutes about the oven"]}
- {name: train_times, about: Find the next trains between two stations., args: {origin: string, destination: string},
   calls: ["When is the next train from York to Hull?", "trains from Bern to Basel", "I need a train from Derby to Crewe"],
   others: ["What time is it?", "I take the 8:10 train to work", "which train do I usually take?", "I like trains"]}
- {name: get_door_code, about: Return today's code for the front door., args: {},
   calls: ["What is today's door code?", "give me the code for the front door", "door code please"],
   others: ["My front door is green", "How are you today?", "I code in Rust", "Remember that the bike lock code is 9021"]}
- {name: define, about: Look up a word in the dictionary., args: {word: string},
   calls: ["Define petrichor", "look up the word sonder", "What does the dictionary say about quixotic?"],
   others: ["My favourite word is kerfuffle", "look, I'm sorry"]}
- {name: battery, about: Read the car's battery level., args: {},
   calls: ["What's my car's battery level?", "how much battery does the car have"],
   others: ["My car is a red Fiat", "What car do I drive?", "Actually my car is blue now"]}
