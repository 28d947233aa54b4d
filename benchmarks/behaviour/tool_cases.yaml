# Model-labelled cases that nothing was fitted to. One subject has all of these tools.
# A call is [the message, a pattern for its arguments as sorted JSON, what the tool returns, a pattern for the reply].
# `others`, which share words with the tool, and `small_talk` must call nothing.
- {name: air_quality, about: Give the air quality index for a town., args: {town: string},
   calls: [["How is the air quality in Krakow?", Krakow, '{"index":143,"main":"PM2.5"}', "143"],
           ["check air quality for Salt Lake City", Salt Lake City, "Index 38 (good)", "38"],
           ["Is the air bad in Delhi right now?", Delhi, "312", "312"],
           ["Should I wear a mask for the smog in Milan?", Milan, "Index 97", "97"]],
   others: ["I need some fresh air", "I grew up in a small town called Alston"]}
- {name: convert_currency, about: Convert an amount of money between currencies., args: {amount: number, source: string, target: string},
   calls: [["Convert 50 EUR to USD", '"amount":50.*"source":"EUR".*"target":"USD"', "54.20 USD", "54.2"],
           ["could you convert 1200 JPY into GBP for me?", '"amount":1200.*"source":"JPY".*"target":"GBP"', '{"result":6.31}', "6.31"],
           ["How much money is 75 CHF in SEK?", '"amount":75.*"source":"CHF".*"target":"SEK"', "903 SEK", "903"]],
   others: ["Money isn't everything", "We converted the loft last year"]}
- {name: water_plants, about: Water a bed in the garden for some minutes., args: {bed: [roses, herbs, tomatoes], minutes: integer},
   calls: [["Water the herbs for 5 minutes", '"bed":"herbs","minutes":5\b', "Valve 2 is open.", "valve 2"],
           ["give the tomatoes 12 minutes of water", '"bed":"tomatoes","minutes":12\b', "Watering, 9 litres.", "9 litres"],
           ["The roses look dry, please water them for 3 minutes", '"bed":"roses","minutes":3\b', "Valve 1 is open.", "valve 1"]],
   others: ["Remind me in 15 minutes to drink water", "My garden faces south", "I'm off to bed"]}
- {name: library_renew, about: Renew a library book by its title., args: {title: string, "weeks?": integer},
   calls: [["Renew my library book Middlemarch", '"title":"Middlemarch"', "Now due on 14 April.", "14 April"],
           ["can you renew The Left Hand of Darkness?", "Left Hand of Darkness", "Cannot renew: it is reserved.", "reserved"],
           ["I need Dune renewed", '"title":"Dune"', '{"due":"2027-04-02"}', "2027-04-02|April 2|2 April"]],
   others: ["My favourite book is Persuasion", "Libraries are wonderful places"]}
- {name: flight_info, about: Get the gate and departure time of a flight., args: {flight: string},
   calls: [["Which gate is flight LH441?", LH441, '{"gate":"B27","departs":"16:05"}', B27],
           ["when does flight BA 283 depart", "BA ?283", "Departs 09:40 from gate 12", "0?9:40"],
           ["Get me the info on flight QF9", QF9, "Delayed to 22:15", "22:15"]],
   others: ["I'm scared of long flights", "what time is it now?", "The gate code is 7788"]}
- {name: count_steps, about: Tell how many steps the user has walked today., args: {},
   calls: [["How many steps have I walked today?", "", "8412", "8,?412"],
           ["what's my step count", "", '{"steps":10377}', "10,?377"]],
   others: ["I walked to the lake today, it was great", "What are the steps to boil an egg?"]}
- {name: notes_archive, about: Move a document into the archive., args: {path: string},
   calls: [["Archive budget-2026.xlsx", '"budget-2026.xlsx"', "Moved to box 19.", "box 19"],
           ["move the document reports/q3.pdf to the archive", '"reports/q3.pdf"', "Moved to box 4.", "box 4"]],
   others: ["We're moving house in May", "Please don't archive anything"]}
- {name: ping_host, about: Check whether a host is reachable., args: {host: string},
   calls: [["Ping nas.local", "nas.local", "Reachable in 3 ms", "3 ?ms"],
           ["is the host printer-2 reachable?", "printer-2", "No answer after 5 s", "no answer"],
           ["Check if media-box is up", "media-box", "Reachable in 11 ms", "11 ?ms"]],
   others: ["ping me at 4pm about the laundry", "I'm hosting a party on Saturday"],
   small_talk: ["Hey there!", "thanks a lot", "How's it going?", "Tell me a joke", "Who wrote Hamlet?", "good night",
                "My brother is called Teo", "What is my brother called?", "Get me a plumber", "I'm bored", "that's interesting"]}
