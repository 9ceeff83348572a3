"""What users may ask of the coordinator. docs/protocol.md is the reference."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from nbcore import Evaluation, Explanation, Label, Options
from nbswarm.acl.content import Done, Request, Stream
from nbswarm.acl.federation import FederationOptions
from nbswarm.acl.records import Card, Conversation, Dataset, Version
from nbswarm.tables.options import ReadOptions

USERS = frozenset({"user", "gateway"})
PREDICTORS = USERS | {"predict-only"}

# A change that is sent again under the same id is made once.
RequestId = Annotated[str, Meta(max_length=100)]


class Prediction(Struct, kw_only=True):
    model: str
    version: int
    classes: list[Label]
    labels: list[Label]
    probabilities: list[list[float]]
    notes: list[str] = []
    explanations: list[Explanation] | None = None


class Predict(Request[Prediction], tag="predict"):
    roles, repeatable, traced = PREDICTORS, True, "sampled"
    model: str
    rows: list[Any]
    explain: bool = False

    def smaller(self, share: float) -> str:
        return f"send at most {max(1, int(len(self.rows) * share * 0.8))} rows at a time"


class Train(Request[Version], tag="train"):
    roles, traced = USERS, "always"
    source: str
    target: str | None = None
    name: str | None = None
    options: Options = Options()
    read: ReadOptions = ReadOptions()
    federation: FederationOptions = FederationOptions()
    id: RequestId = ""


class Update(Request[Version], tag="update"):
    roles, traced = USERS, "always"
    model: str
    source: str
    read: ReadOptions = ReadOptions()
    id: RequestId = ""


class Evaluated(Struct):
    evaluations: list[Evaluation]  # one for each alpha
    target: str | None
    columns: dict[str, str]
    notes: list[str]
    sites: dict[str, int] = {}  # rows scored by site, if it was federated

    @property
    def best(self) -> Evaluation:
        return min(self.evaluations, key=lambda each: each.log_loss)


class Evaluate(Request[Evaluated], tag="evaluate"):
    roles, traced = USERS, "always"
    source: str
    target: str | None = None
    options: Options = Options()
    read: ReadOptions = ReadOptions()
    federation: FederationOptions = FederationOptions()
    folds: Annotated[int, Meta(ge=2, le=100)] = 5
    test: str | None = None
    alphas: Annotated[list[float], Meta(max_length=32)] = []


class Rollback(Request[Version], tag="rollback"):
    roles, traced = USERS, "always"
    model: str
    id: RequestId = ""


class Delete(Request[Version], tag="delete"):
    roles, traced = USERS, "always"
    model: str
    id: RequestId = ""


class Import(Request[Version], tag="import"):
    roles, traced = USERS, "always"
    name: str
    file: bytes
    id: RequestId = ""


class Exported(Struct):
    about: Version
    born: int
    file: bytes


class Export(Request[Exported], tag="export"):
    roles = USERS | {"classifier"}
    model: str


class Describe(Request[Version], tag="describe"):
    roles, repeatable = PREDICTORS, True
    model: str


class Models(Request[list[Version]], tag="models"):
    roles, repeatable = PREDICTORS, True


class History(Struct):
    current: int
    versions: list[Version]


class Versions(Request[History], tag="versions"):
    roles, repeatable = PREDICTORS, True
    model: str


class Datasets(Request[list[Dataset]], tag="datasets"):
    roles, repeatable = USERS | {"coordinator"}, True


class Upload(Request[Dataset], tag="upload"):
    """Keep a file that is offered as a stream of Zstandard frames."""

    roles, traced = USERS | {"coordinator"}, "always"
    name: str
    file: Annotated[str, Meta(max_length=1000)]
    size: int
    stream: Stream
    replace: bool = False


class Discard(Request[Done], tag="discard"):
    roles = USERS | {"coordinator"}
    name: str


class SwarmStatus(Struct):
    agents: list[Card]
    url: str | None
    token: str | None


class Status(Request[SwarmStatus], tag="status"):
    roles, repeatable, traced = USERS, True, "never"


class Trace(Request[list[Conversation]], tag="trace"):
    roles, traced = USERS, "never"
    conversation: str = ""  # an id, or the start of one
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20
