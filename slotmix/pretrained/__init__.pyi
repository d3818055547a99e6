from .architectures import load_encoder as load_encoder
from .architectures import load_language_model as load_language_model
from .encoder import Encoder as Encoder
from .gpt2 import LanguageModel as LanguageModel
from .pieces import WordPieces as WordPieces
