"""Run by Rasa's Python: validates and loads a project, and prints what it holds."""

import json
import sys
import warnings

from rasa.cli.utils import validate_files
from rasa.shared.importers.rasa import RasaFileImporter

with warnings.catch_warnings(record=True) as raised:
    warnings.simplefilter("always")
    importer = RasaFileImporter(None, f"{sys.argv[1]}/domain.yml", f"{sys.argv[1]}/data")
    domain, data = importer.get_domain(), importer.get_nlu_data()

if len(sys.argv) > 2:  # As `rasa data validate` does. It exits on a fault.
    paths = (f"{sys.argv[1]}/{name}" for name in ("config.yml", "domain.yml", "data"))
    validate_files(False, None, RasaFileImporter(*paths))

examples = [
    [
        message.get("text"),
        message.get_full_intent(),
        message.get("metadata", {}).get("example", {}).get("id"),
        [[e["start"], e["end"], e["entity"]] for e in message.get("entities", [])],
    ]
    for message in data.training_examples
]
slots = {
    slot.mappings[0]["entity"]: [v for v in getattr(slot, "values", []) if v != "__other__"]
    for slot in domain.slots
    if slot.mappings
}
loaded = {
    "warnings": [str(w.message) for w in raised if w.category is UserWarning],
    "examples": examples,
    "synonyms": data.entity_synonyms,
    "lookups": {table["name"]: table["elements"] for table in data.lookup_tables},
    "slots": slots,
    "entities": domain.entities,
    "intents_not_in_domain": sorted(data.intents - set(domain.intents)),
}
print(json.dumps(loaded))
