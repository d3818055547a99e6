# Written again by each `slotmix curate`.
version: "3.1"
# This dot · makes Rasa read backslashes as text.
intents:
- inform
entities:
- "415-555-0132/212-555-0178"
- fly_to_lima/fly_to_rome
- day
- city
- org_please/net_please
- "quix_@_mailhost/vox_@_postbox"
- write_to_yuri
slots:
  slot_415-555-0132/212-555-0178:
    type: text
    mappings:
    - type: from_entity
      entity: "415-555-0132/212-555-0178"
  fly_to_lima/fly_to_rome:
    type: text
    mappings:
    - type: from_entity
      entity: fly_to_lima/fly_to_rome
  day:
    type: categorical
    values: ["Friday", "Monday"]
    mappings:
    - type: from_entity
      entity: day
  city:
    type: text
    mappings:
    - type: from_entity
      entity: city
  org_please/net_please:
    type: text
    mappings:
    - type: from_entity
      entity: org_please/net_please
  "quix_@_mailhost/vox_@_postbox":
    type: text
    mappings:
    - type: from_entity
      entity: "quix_@_mailhost/vox_@_postbox"
  write_to_yuri:
    type: text
    mappings:
    - type: from_entity
      entity: write_to_yuri
