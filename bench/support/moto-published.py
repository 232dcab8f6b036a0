"""Serves a snapshot from moto as it is published, with none of the sandbox's mends.

Usage: moto-published.py PORT, in the folder that has the snapshot, with the sandbox's moto folder on the path.
"""

import logging
import sys

import snapshot
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

snapshot.load("snapshot.pickle")
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", int(sys.argv[1]), DomainDispatcherApplication(create_backend_app))
print("listening", flush=True)
server.serve_forever()
