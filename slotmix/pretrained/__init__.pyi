from .encoder import Encoder as Encoder
from .encoder import load_encoder as load_encoder
from .gpt2 import LanguageModel as LanguageModel
from .gpt2 import load_language_model as load_language_model
from .pieces import WordPieces as WordPieces
