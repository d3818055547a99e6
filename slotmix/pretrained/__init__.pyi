from .encoder import Encoder as Encoder
from .encoder import load_encoder as load_encoder
from .pieces import WordPieces as WordPieces
