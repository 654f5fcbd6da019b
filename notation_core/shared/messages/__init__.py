"""What the daemon, Node and the PEX tell each other, as JSON. Each message names its one writer.

sdkgen gives Node the same types, in `sdk/messages.d.ts`.
"""
