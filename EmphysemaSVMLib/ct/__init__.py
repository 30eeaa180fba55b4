"""Reading, orienting and harmonising a CT, and finding its lungs."""
