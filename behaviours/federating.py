"""The coordinator's side of a federated job: agree a schema, then merge what the sites release."""

from dataclasses import dataclass
from functools import reduce

from msgspec.structs import asdict, replace

import nbcore
from nbswarm.acl import actions, sites
from nbswarm.acl.content import Done, Progress
from nbswarm.acl.envelope import bare
from nbswarm.acl.federation import FederationOptions, site_names
from nbswarm.behaviours.directory import Directory
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.panel import Panel
from nbswarm.behaviours.responder import Call
from nbswarm.errors import BadInput, SwarmError
from nbswarm.names import check_name
from nbswarm.store.roll import Roll
from nbswarm.tables.agreement import agree
from nbswarm.tables.names import listed
from nbswarm.threads import in_thread


@dataclass(frozen=True)
class Federated:
    model: nbcore.Model
    parts: dict[str, nbcore.Model]  # by site
    notes: list[str]
    panel: Panel
    reading: sites.Reading

    @property
    def rows(self) -> dict[str, int]:
        return {site: part.rows for site, part in self.parts.items()}


class Federation:
    def __init__(self, messenger: Messenger, directory: Directory, roll: Roll) -> None:
        self._messenger, self._directory, self._roll = messenger, directory, roll
        messenger.serve(sites.Enrol, self._enrol)

    async def learn(self, request: actions.Train | actions.Evaluate, call: Call) -> Federated:
        options = request.options
        options.check()
        if options.tune or options.tree:
            raise BadInput(
                f"--{'tune' if options.tune else 'tree'} can't be federated: it makes its choices "
                "from the rows themselves, and sites release only one set of totals"
            )
        if gone := site_names(request.federation.forget):
            await in_thread(self._roll.forget, gone)
        call.report(Progress("finding sites"))
        panel = self._panel(request.federation)
        reading = await panel.convene(
            sites.Reading(request.source, request.target, options.columns, request.read)
        )

        call.report(Progress("agreeing the columns"))
        surveys = await panel.ask(lambda _: sites.Survey(reading=reading))
        parts = {f"site {site!r}": survey.part for site, survey in surveys.items()}
        if not any(part.classes for part in parts.values()):
            raise BadInput("the sites withhold every class, as too few of their rows hold it")
        agreement, options = await in_thread(agree, parts, options, request.read)
        blank = nbcore.NaiveBayes.from_schema(agreement.schema, options)

        call.report(Progress("collecting statistics"))
        answers = await panel.ask(lambda _: sites.Summarise(reading=reading, agreement=agreement))
        models = {
            site: await in_thread(_checked, site, answer.file, blank)
            for site, answer in answers.items()
        }
        model = await in_thread(_merged, blank, list(models.values()))
        least, giving = request.federation.min_sites or 1, sum(m.rows > 0 for m in models.values())
        if giving < least:
            raise BadInput(f"only {giving} of the sites released any rows, and {least} must")
        model = model.with_options(class_prior=options.class_prior)  # checks it against the classes
        notes = [
            *agreement.schema.notes,
            *(_withholding(site, answer) for site, answer in answers.items()),
            *(
                f"site {site!r}: its operator was shown notes on reading the file ({each.remarks})"
                for site, each in surveys.items()
                if each.remarks
            ),
            *_twins(answers, models),
        ]
        gridded = any(column.edges for column in agreement.schema.columns)
        if gridded and any(answer.min_count > 1 for answer in answers.values()):
            notes.append("sites withhold exact values, so bin edges may differ from pooled ones")
        return Federated(model, models, notes, panel, reading)

    async def evaluate(self, request: actions.Evaluate, call: Call) -> actions.Evaluated:
        learned = await self.learn(request, call)
        model, panel, reading = learned.model, learned.panel, learned.reading
        classes, notes = model.classes_.tolist(), learned.notes
        if isinstance(prior := model.options.class_prior, list):
            # By name, the priors still fit a fold that lacks a class.
            model = model.with_options(class_prior=dict(zip(map(str, classes), prior, strict=True)))
        folds, whole = request.folds, b""
        if request.test is not None:
            notes, whole = notes + panel.notes(), await in_thread(model.to_bytes)
            # The sites that test need not be those that trained.
            panel = self._panel(request.federation)
            tested = replace(reading, dataset=request.test, target=model.schema.target)
            reading = await panel.convene(tested)
        else:
            notes.append("each fold was scored by its site's other folds and the other sites")

        def assess(site: str) -> sites.Assess:
            others = [part for name, part in learned.parts.items() if name != site]
            return sites.Assess(
                reading=reading,
                file=whole or _merged(model.blank(), others).to_bytes(),
                classes=classes,
                alphas=request.alphas or [model.options.alpha],
                folds=None if whole else folds,
            )

        call.report(Progress("evaluating"))
        answers = await panel.ask(assess)
        for site, answer in answers.items():
            new = [label for label in answer.tallies[0].classes if label not in classes]
            if new and not request.read.allow_new_labels:
                raise BadInput(
                    f"site {site!r}, column {model.schema.target!r}: the model has not learned "
                    f"{listed(new)}; see --trim-labels and --allow-new-labels"
                )
            if answer.withheld.rows:
                notes.append(f"site {site!r} did not score {answer.withheld.rows:,} withheld rows")
        by_alpha = zip(*(answer.tallies for answer in answers.values()), strict=True)
        evaluations = [reduce(nbcore.Tally.merge, each).evaluation() for each in by_alpha]
        rows = {site: answer.tallies[0].rows for site, answer in answers.items()}
        schema = model.schema
        return actions.Evaluated(
            evaluations, schema.target, schema.kinds, notes + panel.notes(), sites=rows
        )

    def _panel(self, options: FederationOptions) -> Panel:
        return Panel(self._messenger, self._directory, self._roll, options)

    async def _enrol(self, enrol: sites.Enrol, call: Call) -> Done:
        name = check_name("site", enrol.site)
        await in_thread(self._roll.enrol, name, bare(call.sender), enrol.datasets)
        return Done()


def _checked(site: str, file: bytes, blank: nbcore.Model) -> nbcore.Model:
    try:
        return blank.merge(nbcore.from_bytes(file))
    except nbcore.InputError as error:
        raise SwarmError(f"site {site!r} sent statistics that don't fit: {error}") from None


def _merged(blank: nbcore.Model, parts: list[nbcore.Model]) -> nbcore.Model:
    return reduce(nbcore.NaiveBayes.merge, parts, blank)


def _withholding(site: str, answer: sites.Released) -> str:
    amounts = [f"{what} {count:,}" for what, count in asdict(answer.withheld).items() if count]
    return (
        f"site {site!r} (--min-count {answer.min_count}) withheld"
        f"{': ' + ', '.join(amounts) if amounts else ' nothing'}"
    )


def _twins(answers: dict[str, sites.Released], models: dict[str, nbcore.Model]) -> list[str]:
    first: dict[bytes, str] = {}
    return [
        f"sites {twin!r} and {site!r} sent the same statistics; if they hold the same rows, "
        "choose one with --sites"
        for site, answer in answers.items()
        if models[site].rows and (twin := first.setdefault(answer.file, site)) != site
    ]
