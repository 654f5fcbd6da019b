"""An account in MiniStack, and deploys to it that stop after each mutation to be checked."""

import shutil
import threading
import time

from notation_core.cloud.assembly.format import load_assembly
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.providers.aws.calls import AwsError
from notation_core.cloud.providers.aws.session import AwsSession
from notation_core.cloud.state import open_store
from support.aws_cloud import READS, Account, changes_of
from support.ministack import http


class WatchedSession(AwsSession):
    def __init__(self):
        super().__init__({})
        self._one_at_a_time = threading.Lock()
        self.watch()

    def watch(self, after=None, refused=None, from_mutation=0):
        """`refused` is the number of the mutation to refuse."""
        self.mutations, self.failures = [], []
        self._after, self._refused, self._from = after, refused, from_mutation

    def call(self, service, operation, arguments):
        if operation.title().startswith(READS):
            return super().call(service, operation, arguments)
        with self._one_at_a_time:
            number = len(self.mutations)
            self.mutations.append(operation)
            if number == self._refused:
                raise AwsError(service, operation, "AccessDenied", "refused by the test", 403)
            reply = super().call(service, operation, arguments)
            try:
                if self._after and number >= self._from and not self.failures:
                    self._after()
            except Exception as error:
                # Raised from here, it would look like a failure of the call.
                error.add_note(f"after {self.mutations}")
                self.failures.append(error)
            return reply


class Stage:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder
        self.session, self.account = WatchedSession(), Account()
        self.state = folder / "state.db"

    def reset(self):
        assert http.request("POST", f"{self.url}/_ministack/reset").status == 200
        self.state.unlink(missing_ok=True)

    def sign_in(self):
        """MiniStack checks tokens from its own Cognito, whose keys it finds on loopback."""
        cognito = getattr(self.account, "cognito-idp")
        pool = cognito.create_user_pool(PoolName="people")["UserPool"]["Id"]
        self.issuer = f"https://cognito-idp.us-east-1.amazonaws.com/{pool}"
        user = {"UserPoolId": pool, "Username": "test"}
        cognito.admin_create_user(**user)
        cognito.admin_set_user_password(**user, Password="Made-up-1", Permanent=True)
        self.audiences, self.tokens = {}, {}
        for name in ("staff", "admins"):
            client = cognito.create_user_pool_client(
                UserPoolId=pool, ClientName=name, ExplicitAuthFlows=["ALLOW_USER_PASSWORD_AUTH"]
            )
            self.audiences[name] = client["UserPoolClient"]["ClientId"]
            self.tokens[name] = cognito.initiate_auth(
                ClientId=self.audiences[name],
                AuthFlow="USER_PASSWORD_AUTH",
                AuthParameters={"USERNAME": "test", "PASSWORD": "Made-up-1"},
            )["AuthenticationResult"]["IdToken"]

    def build(self, model):
        folder = self.folder / "builds" / model.label
        shutil.rmtree(folder, ignore_errors=True)
        return model.sketch(self.issuer, self.audiences).build(folder)

    def deployment(self, built, state=None, parallelism=1):
        return Deployment(
            load_assembly(built),
            open_store(state or self.state),
            Environment("dev"),
            sleep=lambda seconds: time.sleep(seconds / 25),
            parallelism=parallelism,
        )

    def deploy(self, built, state=None, parallelism=1, **watching):
        self.session.watch(**watching)
        result = self.deployment(built, state, parallelism).deploy(allow_data_loss=True)
        for failure in self.session.failures:
            raise failure
        assert result.ok == (watching.get("refused") is None), result.failed
        return self.session.mutations

    def plan(self, built, state=None):
        return changes_of(self.deployment(built, state).plan())
