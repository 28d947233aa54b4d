"""Skills: procedure notes that earn their standing in randomised trials. Policy on top of notes and records."""
