# Your edits to the induced slots. slotmix reads this file and never writes to it again.

# The induction that these edits are for.
induction: id-3abecf33b7

# To rename a slot, change the name on the right. To merge slots, give them one name.
# To drop a slot, write `drop`. `others: drop` drops every slot that is not listed.
slots:
  # 15 times: 415-555-0132, 212-555-0178
  415-555-0132/212-555-0178: 415-555-0132/212-555-0178
  # 15 times: call me
  call_me: drop
  # 14 times: fly to Lima, fly to Rome, fly to Oslo
  fly_to_lima/fly_to_rome: fly_to_lima/fly_to_rome
  # 13 times: Friday
  friday: day
  # 8 times: Rome, Oslo
  oslo/rome: city
  # 6 times: net please, org please
  org_please/net_please: org_please/net_please
  # 6 times: vox@postbox, quix@mailhost
  quix_@_mailhost/vox_@_postbox: quix_@_mailhost/vox_@_postbox
  # 3 times: write to yuri
  write_to_yuri: write_to_yuri

# From a slot, to a slot (which may be new) or to `drop`, these values.
move:
  fly_to_lima/fly_to_rome:
    drop: [fly to Oslo]
#  date:
#    time: [noon, 7 pm]
#    drop: [instead]

# In a slot, under a canonical value, its other spellings.
synonyms:
  city:
    Roma: [Rome]
#  area:
#    centre: [center, city centre]

# A closed slot is exported as an enum. Unless you say, its counts decide.
closed:
  day: [Friday, Monday]
#  day: yes
#  city: no
#  price: [cheap, moderate, expensive]  # These and their synonyms; any other value is dropped.

# For the JSON Schema, where a language model will read them.
descriptions:
  city: Where to stay.
#  origin: The city that the trip starts from.
