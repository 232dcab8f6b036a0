"""moto's web application, which also keeps its contents, announces its instances, and is its callers' HTTP proxy."""

import io
import json
import logging
import os
import re
import signal
import threading
import time
from collections import OrderedDict

import account
import mends
import proxy
import snapshot
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

SAVE_DELAY_SECONDS = 0.5
KEPT_ANSWERS = 200
ONLY_READS = re.compile(rb"(^|&)Action=(Describe|Get|List)")


def announce(**message):
    """Tells the sandbox something, as one line of JSON."""
    print(json.dumps(message) + "\n", end="", flush=True)


class Server:
    def __init__(self, snapshot_file, seed):
        mends.share_groups_with_first_interface()
        mends.look_tags_up_by_id()
        self.snapshot_file = snapshot_file
        self.moto = DomainDispatcherApplication(create_backend_app)
        # moto is not safe for threads, and a snapshot must not see half a request.
        self.lock = threading.Lock()
        self.unsaved = threading.Event()
        self.announced = None
        self.warned = set()
        self.answers = OrderedDict()
        self.seed = seed
        self.restore()
        self.note_change()

    def restore(self):
        if not os.path.exists(self.snapshot_file):
            return
        try:
            snapshot.load(self.snapshot_file)
        except Exception as error:
            aside = os.path.abspath(self.snapshot_file + ".unreadable")
            os.replace(self.snapshot_file, aside)
            announce(warning=f"moto could not load all that it had saved ({error!r}). The file is now {aside}.")
        account.resume()

    def serve(self, listener):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        signal.signal(signal.SIGTERM, self.save_and_exit)
        threading.Thread(target=self.keep_saving, daemon=True).start()
        make_server(*listener.getsockname(), self.handle, threaded=True, fd=listener.fileno()).serve_forever()

    def handle(self, environ, start_response):
        # The body is read before the lock is taken, so that a frozen caller holds nobody up.
        body = Request(environ).get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        if not proxy.make_direct(environ):
            return Response("The sandbox reaches nothing outside loopback.\n", 403)(environ, start_response)
        if environ.get("HTTP_X_AMZ_TARGET") == "AmazonSQS.ReceiveMessage":
            # A long poll waits for another request.
            return self.moto(environ, start_response)
        with self.lock:
            if "/cloudformation/" in environ.get("HTTP_AUTHORIZATION", ""):
                import stack_mends  # noqa: F401
            if "/s3/" in environ.get("HTTP_AUTHORIZATION", ""):
                import bucket_mends  # noqa: F401
            invocation = environ.get("HTTP_AMZ_SDK_INVOCATION_ID")
            response = self.answers.get(invocation) or Response.from_app(self.moto, environ, buffered=True)
            if not ONLY_READS.search(body[:4096]) or environ["REQUEST_METHOD"] != "POST":
                self.keep_answer(invocation, response)
                self.note_change()
        return response(environ, start_response)

    def keep_answer(self, invocation, response):
        """On a busy host, the AWS SDK for Go drops an answer that comes very quickly, and sends the call again with the
        same id (aws-sdk-go-v2 issue 2737). Carrying it out twice would fail with "already exists"."""
        if invocation and response.status_code < 300:
            self.answers[invocation] = response
        if len(self.answers) > KEPT_ANSWERS:
            self.answers.popitem(last=False)

    def note_change(self):
        # moto's own reset call empties the account, which muster.yaml relies on.
        account.ensure(self.seed)
        self.unsaved.set()
        instances = account.instances()
        if instances != self.announced:
            self.announced = instances
            announce(instances=instances)

    def keep_saving(self):
        while self.unsaved.wait():
            time.sleep(SAVE_DELAY_SECONDS)
            with self.lock:
                self.save()

    def save(self):
        self.unsaved.clear()
        try:
            problems = snapshot.save(self.snapshot_file)
        except OSError as error:
            problems = [f"its contents ({error})"]
        for problem in set(problems) - self.warned:
            self.warned.add(problem)
            announce(warning=f"moto cannot save {problem}, so a restart will lose that.")

    def save_and_exit(self, *_):
        with self.lock:
            try:
                if self.unsaved.is_set():
                    self.save()
            finally:
                os._exit(0)
