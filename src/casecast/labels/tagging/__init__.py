"""From a label's text to its tags: the CRF, the HMM and the rules."""
