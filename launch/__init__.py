"""The command line. It is installed as `slotmix_launch`, and alone knows flags."""
