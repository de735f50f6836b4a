"""How an archive's steps add up to calls. Those of our own archives name the client that they first came from."""

from jcr_ledger.clients.pairing import Pairing


class ArchivePairing(Pairing):
    is_archive = True
