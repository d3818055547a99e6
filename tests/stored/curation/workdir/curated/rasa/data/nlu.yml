# Written again by each `slotmix curate`.
version: "3.1"
# This dot · makes Rasa read backslashes as text.
nlu:
- intent: inform
  examples:
  - text: "hi call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "0", "note": "unused0"}
  - text: "hi call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Sunday"
    metadata: {"id": "1", "note": "unused1"}
  - text: "hi [write to yuri](write_to_yuri).[vox@postbox]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[net please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "2", "note": "unused2"}
  - text: "hi [fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Monday"
    metadata: {"id": "3", "note": "unused3"}
  - text: "ok [fly to Rome]{\"entity\": \"fly_to_lima/fly_to_rome\"} on [Friday](day)"
    metadata: {"id": "4", "note": "unused4"}
  - text: "ok call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Sunday"
    metadata: {"id": "5", "note": "unused5"}
  - text: "ok fly to Oslo on Sunday"
    metadata: {"id": "6", "note": "unused6"}
  - text: "ok call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Monday"
    metadata: {"id": "7", "note": "unused7"}
  - text: "[write to yuri](write_to_yuri).[vox@postbox]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[net please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "8", "note": "unused8"}
  - text: "a hotel in Lima for [Friday](day)"
    metadata: {"id": "9", "note": "unused9"}
  - text: "ok a hotel in Lima for Monday"
    metadata: {"id": "10", "note": "unused10"}
  - text: "ok a hotel in [Rome](city) for Monday"
    metadata: {"id": "11", "note": "unused11"}
  - text: "ok write to zelda.[quix@mailhost]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[org please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "12", "note": "unused12"}
  - text: "a hotel in [Rome](city) for Monday"
    metadata: {"id": "13", "note": "unused13"}
  - text: "fly to Oslo on Sunday"
    metadata: {"id": "14", "note": "unused14"}
  - text: "ok [write to yuri](write_to_yuri).[vox@postbox]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[net please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "15", "note": "unused15"}
  - text: "hi [fly to Rome]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Sunday"
    metadata: {"id": "16", "note": "unused16"}
  - text: "[fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on [Friday](day)"
    metadata: {"id": "17", "note": "unused17"}
  - text: "hi write to zelda.[quix@mailhost]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[org please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "18", "note": "unused18"}
  - text: "write to zelda.[quix@mailhost]{\"entity\": \"quix_@_mailhost/vox_@_postbox\"}.[org please]{\"entity\": \"org_please/net_please\"}"
    metadata: {"id": "19", "note": "unused19"}
  - text: "a hotel in [Oslo](city) for Monday"
    metadata: {"id": "20", "note": "unused20"}
  - text: "[fly to Rome]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Monday"
    metadata: {"id": "21", "note": "unused21"}
  - text: "ok call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "22", "note": "unused22"}
  - text: "ok call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on Monday"
    metadata: {"id": "23", "note": "unused23"}
  - text: "ok call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on Sunday"
    metadata: {"id": "24", "note": "unused24"}
  - text: "hi a hotel in [Oslo](city) for Sunday"
    metadata: {"id": "25", "note": "unused25"}
  - text: "ok [fly to Rome]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Sunday"
    metadata: {"id": "26", "note": "unused26"}
  - text: "ok call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "27", "note": "unused27"}
  - text: "call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "28", "note": "unused28"}
  - text: "hi a hotel in [Rome](city) for [Friday](day)"
    metadata: {"id": "29", "note": "unused29"}
  - text: "[fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Monday"
    metadata: {"id": "30", "note": "unused30"}
  - text: "ok [fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Sunday"
    metadata: {"id": "31", "note": "unused31"}
  - text: "hi call me on [212-555-0178]{\"entity\": \"415-555-0132/212-555-0178\"} on Monday"
    metadata: {"id": "32", "note": "unused32"}
  - text: "hi [fly to Rome]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Monday"
    metadata: {"id": "33", "note": "unused33"}
  - text: "ok a hotel in Lima for [Friday](day)"
    metadata: {"id": "34", "note": "unused34"}
  - text: "a hotel in [Oslo](city) for Sunday"
    metadata: {"id": "35", "note": "unused35"}
  - text: "hi [fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on [Friday](day)"
    metadata: {"id": "36", "note": "unused36"}
  - text: "hi a hotel in Lima for Sunday"
    metadata: {"id": "37", "note": "unused37"}
  - text: "a hotel in [Oslo](city) for [Friday](day)"
    metadata: {"id": "38", "note": "unused38"}
  - text: "call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "39", "note": "unused39"}
  - text: "hi a hotel in [Rome](city) for Monday"
    metadata: {"id": "40", "note": "unused40"}
  - text: "ok [fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Monday"
    metadata: {"id": "41", "note": "unused41"}
  - text: "a hotel in Lima for Sunday"
    metadata: {"id": "42", "note": "unused42"}
  - text: "hi call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on [Friday](day)"
    metadata: {"id": "43", "note": "unused43"}
  - text: "call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Monday"
    metadata: {"id": "44", "note": "unused44"}
  - text: "hi call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Monday"
    metadata: {"id": "45", "note": "unused45"}
  - text: "[fly to Lima]{\"entity\": \"fly_to_lima/fly_to_rome\"} on Sunday"
    metadata: {"id": "46", "note": "unused46"}
  - text: "call me on [415-555-0132]{\"entity\": \"415-555-0132/212-555-0178\"} on Sunday"
    metadata: {"id": "47", "note": "unused47"}
- synonym: Roma
  examples: |
    - Rome
- lookup: "415-555-0132/212-555-0178"
  examples: |
    - 415-555-0132
    - 212-555-0178
- lookup: fly_to_lima/fly_to_rome
  examples: |
    - fly to Lima
    - fly to Rome
- lookup: day
  examples: |
    - Friday
    - Monday
- lookup: city
  examples: |
    - Roma
    - Rome
    - Oslo
- lookup: org_please/net_please
  examples: |
    - net please
    - org please
- lookup: "quix_@_mailhost/vox_@_postbox"
  examples: |
    - vox@postbox
    - quix@mailhost
- lookup: write_to_yuri
  examples: |
    - write to yuri
