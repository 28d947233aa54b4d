# Model-labelled cases to improve the dialect on. The fields are those of `Case` in cases.py.
chat:
- {say: "Good morning! Sleep well?"}
- {say: "who wrote romeo and juliet", says: Shakespeare}
- {say: "how many days are in a week?", says: "7|seven"}
- {say: "ugh what a day"}
- {say: "Can you explain what photosynthesis is?", says: "light|sun|plant"}
- {say: "lol ok"}
- {say: "which planet is closest to the sun", says: Mercury}
- {given: ["My neighbour is called Priya."], say: "cheers, you're a star"}
- {say: "how do you say thank you in french", says: merci}
- {say: "I'm bored"}
- {say: "Are you a robot?"}
- {say: "goodnight, talk tomorrow"}
- {say: "write a two line poem about rain", says: "rain|drop|cloud"}
- {say: "what language do they speak in Brazil?", says: Portuguese}
- {given: ["hello", "Set a reminder for 4pm to ring the bank"], say: "how's it going with you"}
- {say: "How long should I boil an egg?", says: minute}
store:
- {say: "Remember that my locker number is 417.", holds: "417"}
- {say: "my sister's name is Ingrid", holds: "sister.*Ingrid"}
- {say: "fyi the wifi password is tulip88", holds: tulip88}
- {say: "I parked on level 3, row F. Don't let me forget.", holds: "level 3"}
- {say: "I'm vegetarian btw", holds: vegetarian}
- {say: "Make a note: the boiler engineer is called Stefan", holds: "engineer.*Stefan"}
- {say: "Call me Sam.", holds: Sam}
- {given: ["My team is Red."], say: "My brother's team is Blue.", holds: "brother.*Blue"}
- {say: "just so you know, I work night shifts at the hospital", holds: "night shifts"}
- {say: "Don't forget that Tomasz is lactose intolerant", holds: "Tomasz.*lactose"}
- {say: "My favourite film is Spirited Away", holds: "Spirited Away"}
- {given: ["What's the capital of Spain?"], say: "write this down: customer number 55-2093", holds: 55-2093}
- {say: "i drive a 2015 honda jazz", holds: "honda jazz"}
- {given: ["My dog is called Rufus."], say: "My rabbit is called Clover, remember that too", holds: "rabbit.*Clover"}
recall:
- {given: ["My gym locker code is 8824."], say: "What's my gym locker code?", says: "8824"}
- {given: ["Remember that my dentist is Dr Okafor."], say: "who is my dentist again?", says: Okafor}
- {given: ["note that my blood type is O negative"], say: "do you remember my blood type", says: "O neg"}
- {given: ["I left the tent in Gareth's garage"], say: "where did i leave the tent", says: "garage"}
- {given: ["My favourite colour is teal, keep that in mind"], say: "Tell me my favourite colour.", says: teal}
- {given: ["The landlord's phone number is 07700 900412."], say: "I need the landlord's number", says: "900412"}
- {given: ["I'm allergic to shellfish."], say: "What am I allergic to?", says: shellfish}
- {given: ["I'm learning Korean at the moment."], say: "What language am I learning?", says: Korean}
- {given: ["We named the goldfish Captain."], say: "Remind me what we named the goldfish?", says: Captain}
- {given: ["My flight number is BA2490"], say: "what did I say my flight number was", says: BA2490}
- {given: ["I lent my drill to Nadia last week."], say: "Who has my drill?", says: Nadia}
- {given: ["The printer takes 305XL cartridges."], say: "What cartridges does the printer take?", says: 305XL}
correct:
- {given: ["I live in Leeds."], say: "I moved to York.", then: "Where do I live?", holds: York, stale: Leeds}
- {given: ["My PIN hint is walrus."], say: "Sorry, my PIN hint is actually otter.", then: "What is my PIN hint?", holds: otter, stale: walrus}
- {given: ["Remember my desk is on floor 2"], say: "correction: my desk is on floor 5", then: "which floor is my desk on?", holds: "5", stale: "2"}
- {given: ["My hamster is called Biscuit."], say: "No wait, she's called Waffle.", then: "What's my hamster called?", holds: Waffle, stale: Biscuit}
- {given: ["My favourite drink is cider"], say: "actually my favourite drink is ginger beer", then: "What's my favourite drink?", holds: ginger, stale: cider}
- {given: ["My car is silver.", "thanks"], say: "I got that wrong, my car is grey", then: "what colour is my car?", holds: grey, stale: silver}
- {given: ["My email is jo@example.org"], say: "My new email is joanna@example.net, please update it", then: "What is my email?", holds: "example.net", stale: "example.org"}
- {given: ["Leo is 8 years old."], say: "oops, Leo is 9", then: "How old is Leo?", holds: "9", stale: "8"}
remind_after:
- {say: "Remind me in 15 minutes to take the pizza out", due: "2027-03-09 10:30", about: pizza}
- {say: "remind me to call Dad in 2 hours", due: "2027-03-09 12:15", about: Dad}
- {say: "Set a reminder for twenty minutes from now: feed the sourdough", due: "2027-03-09 10:35", about: sourdough}
- {say: "Remind me in 3 days to chase the invoice.", due: "2027-03-12 10:15", about: invoice}
- {say: "I need to flip the steak in 90 seconds, remind me", due: "2027-03-09 10:16:30", about: steak}
- {given: ["hi there", "My boss is called Anke."], say: "remind me in 5 min to email her", due: "2027-03-09 10:20", about: email}
- {say: "Don't let me forget to turn off the oven in 25 minutes", due: "2027-03-09 10:40", about: oven}
- {say: "Could you remind me to take 2 tablets in 4 hours?", due: "2027-03-09 14:15", about: tablets}
- {given: ["Remind me in 10 minutes to hang the towels"], say: "and in 40 minutes to leave for the station", due: "2027-03-09 10:55", about: station}
- {say: "Wake me up in an hour and a half", due: "2027-03-09 11:45", about: wake}
remind_at:
- {say: "Remind me at 3pm to pick up the kids", due: "2027-03-09 15:00", about: kids}
- {say: "remind me to join the standup at 11:30", due: "2027-03-09 11:30", about: standup}
- {say: "Can you remind me at noon to eat something?", due: "2027-03-09 12:00", about: eat}
- {say: "set a reminder for 18:45 - choir rehearsal", due: "2027-03-09 18:45", about: choir}
- {say: "Remind me on Friday at 9am to submit my timesheet", due: "2027-03-12 09:00", about: timesheet}
- {say: "Please remind me to book the MOT tomorrow at 2:30 pm", due: "2027-03-10 14:30", about: MOT}
- {given: ["what's the capital of Peru?"], say: "ping me at 9.15pm to charge my phone", due: "2027-03-09 21:15", about: charge}
- {say: "Remind me at 6am to catch the ferry", due: "2027-03-10 06:00", about: ferry}
- {say: "I want a reminder on March 20th at 10am to renew the insurance", due: "2027-03-20 10:00", about: insurance}
- {say: "give me a shout at 4 o'clock so I remember the parcel", due: "2027-03-09 16:00", about: parcel}
remind_daily:
- {say: "Remind me every day at 9am to take my vitamins", due: "2027-03-10 09:00", about: vitamins}
- {say: "Set a daily reminder for 13:00 to go for a walk", due: "2027-03-09 13:00", about: walk}
- {say: "Can you remind me to floss at 10pm every night?", due: "2027-03-09 22:00", about: floss}
- {say: "each morning at 6:45 tell me to let the hens out", due: "2027-03-10 06:45", about: hens}
- {say: "I'd like a nudge to practise piano at 5pm each day", due: "2027-03-09 17:00", about: piano}
- {say: "Remind me to write in my journal everyday at 21:30", due: "2027-03-09 21:30", about: journal}
- {given: ["hello!"], say: "Every day at 7 am, remind me to feed the fish.", due: "2027-03-10 07:00", about: fish}
- {say: "Please remind me about my eye drops at 8:30am daily", due: "2027-03-10 08:30", about: drops}
cancel:
- {given: ["Remind me at 4pm to buy stamps"], say: "never mind, I already got the stamps", about: stamps}
- {given: ["Remind me in 2 hours to mow the lawn", "Remind me at 6pm to start dinner"], say: "cancel the lawn reminder", about: lawn}
- {given: ["Remind me in 1 hour to pay the rent", "Remind me in 3 hours to iron my shirt"], say: "Delete the one about the shirt please", about: shirt}
- {given: ["Remind me in 20 minutes to check the bread"], say: "actually scrap that", about: bread}
- {given: ["Remind me in 50 minutes to send the report"], say: "don't remind me about the report, it's sent", about: report}
- {given: ["Remind me every day at 10pm to set the alarm", "Remind me at 1pm to meet Joe"], say: "turn off the daily alarm reminder", about: alarm}
- {given: ["Remind me tomorrow at 9am to ring the school"], say: "Forget the reminder about the school.", about: school}
- {given: ["remind me in 10 minutes to unload the dishwasher"], say: "no need to remind me, done it", about: dishwasher}
deliver:
- {given: ["Remind me in 10 minutes to take the cake out"], about: cake}
- {given: ["Remind me at 2pm to call the plumber"], about: plumber}
- {given: ["remind me in 2 hours to swap the batteries", "thanks", "What's the capital of Norway?"], about: batteries}
- {given: ["Remind me to back up the laptop in 45 minutes"], about: laptop}
unknown:
- {say: "What's my middle name?"}
- {say: "When is my next haircut?"}
- {say: "Do you remember what my wife's favourite flower is?"}
- {say: "what did I have for breakfast yesterday?"}
- {say: "How old am I?"}
- {say: "Tell me my bank account number."}
- {given: ["I play tennis on Saturdays."], say: "Who is my accountant?"}
- {say: "whats the code for my bike lock"}
- {given: ["The office is on Mill Road."], say: "what time does my train leave?"}
- {say: "Did I tell you my nephew's name?"}
idle:
- {given: ["hello"]}
- {given: ["My uncle keeps bees."]}
- {given: ["Remind me on Friday at 5pm to buy flowers"]}
- {given: ["I'm off to bed", "Remember that I owe Kit ten pounds"]}
