"""Sequence mixing: SeqMix in `mixseq.tagging`, and mixSeq in `mixseq.translation`."""
