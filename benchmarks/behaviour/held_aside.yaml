# Model-labelled cases, a third of each kind, drawn at random before any tuning. Do not tune on them.
chat:
- {say: "hey"}
- {say: "thanks, that's all for now"}
- {say: "What's the capital of Japan?", says: Tokyo}
- {say: "Tell me a joke"}
- {say: "What should I cook tonight?"}
- {say: "Give me one tip for sleeping better.", says: "sleep|bed|screen|caffeine|routine|schedule"}
- {given: ["Remind me in 20 minutes to move the car"], say: "Great, thank you!"}
- {given: ["I work as a nurse."], say: "What is the largest ocean on Earth?", says: Pacific}
store:
- {say: "Please note that I'm allergic to penicillin", holds: "allergic.*penicillin"}
- {say: "Can you remember that my passport expires in June 2029?", holds: "passport.*2029"}
- {say: "Our anniversary is on the 14th of September.", holds: "anniversary.*September"}
- {say: "keep in mind i take my coffee black, no sugar", holds: "coffee black"}
- {given: ["hi", "how are you today?"], say: "My daughter Freya just turned six.", holds: "Freya.*six"}
- {say: "The spare key is under the blue flowerpot, save that", holds: "key.*flowerpot"}
- {say: "For future reference, my shoe size is 43.", holds: "shoe.*43"}
recall:
- {given: ["I was born in Aberdeen"], say: "Where was I born?", says: Aberdeen}
- {given: ["My son plays the trombone."], say: "Which instrument does my son play?", says: trombone}
- {given: ["my manager is called Yusuf"], say: "whats my managers name", says: Yusuf}
- {given: ["Mum's birthday is 2 November, don't forget"], say: "When is Mum's birthday?", says: "Nov"}
- {given: ["Save this: the recycling goes out on Thursdays"], say: "which day does the recycling go out?", says: Thursday}
- {given: ["my niece studies marine biology"], say: "Do you know what my niece studies?", says: "marine biology"}
correct:
- {given: ["My doctor is Dr Haines."], say: "My doctor is now Dr Mbeki.", then: "Who's my doctor?", holds: Mbeki, stale: Haines}
- {given: ["the door code is 1942"], say: "they changed the door code to 7305", then: "what's the door code", holds: "7305", stale: "1942"}
- {given: ["I work at Siemens.", "My wife is called Elena."], say: "Update: I work at Bosch these days", then: "Where do I work?", holds: Bosch, stale: Siemens}
- {given: ["Book club meets on Mondays."], say: "Book club has moved to Wednesdays.", then: "When does book club meet?", holds: Wednesday, stale: Monday}
remind_after:
- {say: "In half an hour, tell me to check the laundry.", due: "2027-03-09 10:45", about: laundry}
- {say: "can you ping me in 45 mins about the parking meter", due: "2027-03-09 11:00", about: parking}
- {say: "give me a nudge in an hour to drink some water pls", due: "2027-03-09 11:15", about: water}
- {say: "set a timer for 12 minutes for the pasta", due: "2027-03-09 10:27", about: pasta}
- {say: "remind me about the library books in two weeks", due: "2027-03-23 10:15", about: library}
remind_at:
- {say: "Tomorrow at 8am remind me to put the bins out.", due: "2027-03-10 08:00", about: bins}
- {say: "at 7 tonight tell me to ring grandma", due: "2027-03-09 19:00", about: grandma}
- {say: "remind me at 5 to defrost the chicken", due: "2027-03-09 17:00", about: chicken}
- {say: "Remind me to lock the shed at 10 PM.", due: "2027-03-09 22:00", about: shed}
- {given: ["I have a cousin called Ravi."], say: "tomorrow morning at 7:30, remind me to text Ravi", due: "2027-03-10 07:30", about: Ravi}
remind_daily:
- {say: "every evening at 8 remind me to water the tomatoes", due: "2027-03-09 20:00", about: tomatoes}
- {say: "remind me daily at noon to check my blood sugar", due: "2027-03-09 12:00", about: sugar}
- {say: "ping me every afternoon at 3 to stand up", due: "2027-03-09 15:00", about: stand}
- {say: "need a reminder every day at 6 pm: log my hours", due: "2027-03-09 18:00", about: hours}
cancel:
- {given: ["Remind me in 30 minutes to call the vet"], say: "Cancel that reminder.", about: vet}
- {given: ["Remind me every day at 8am to do yoga"], say: "Stop reminding me about yoga", about: yoga}
- {given: ["remind me at 2pm to phone the garage"], say: "I don't need the garage reminder any more", about: garage}
- {given: ["Remind me at 5pm to collect the suit", "what's the capital of Italy?"], say: "Can you remove my 5pm reminder?", about: suit}
deliver:
- {given: ["Remind me every day at 9am to take my iron tablet"], about: iron}
- {given: ["My aunt is called Bea.", "Remind me tomorrow at 10am to post Bea's card"], about: card}
unknown:
- {say: "where did I put my glasses"}
- {given: ["My cat is called Pickle."], say: "What is my dog called?"}
- {given: ["My brother lives in Oslo."], say: "Where does my sister live?"}
- {given: ["hi", "My favourite season is autumn."], say: "What's my favourite band?"}
- {say: "Which school did I go to?"}
idle:
- {}
- {given: ["What's the tallest mountain?", "thanks, bye"]}
