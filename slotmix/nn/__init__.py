"""The layers that the translator, the pretrained models and the prior share."""
