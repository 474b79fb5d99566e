"""The page of a probing study, from its stored findings."""

from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure

from . import probe_figures as draw
from .figures import save_figure
from .page import write_page
from .probe_figures import BASELINES, METHODS, Data
from .tables import Cell, Column, Table, stored_estimate

_HELD_OUT = {
    "task": "tasks",
    "system": "system messages",
    "conflict": "conflicts",
    "stratified": "rows",
}


class ProbeReport:
    def __init__(self, findings: Data):
        self.findings = findings

    @property
    def conclusion(self) -> str:
        """About IID-MM whatever the scores, since picking the best method would flatter it."""
        findings, peak = self.findings, self.findings["peaks"]["iid_mm"]
        baseline = max(score["accuracy"]["value"] for score in findings["baselines"].values())
        gain, within = peak["gain"], peak["within_cells"]
        verdict = "That does not show that the activations say more."
        if gain["high"] < 0:
            verdict = "The probe does worse than the metadata."
        elif gain["low"] > 0 and within and within["low"] > 0.5:
            verdict = "The activations say more than the metadata."
            if findings["folds"] == "stratified":
                verdict += " That may be only the task, which these folds do not hold out."
        return (
            f"At {findings['position']}, IID-MM reads the outcome with a balanced accuracy of "
            f"{peak['accuracy']['value']:.3f} on held-out {_HELD_OUT[findings['folds']]}, against "
            f"{baseline:.3f} from the prompt's metadata alone. {verdict}"
        )

    @cached_property
    def summary(self) -> Table:
        columns = [
            Column("method", "Method"),
            Column("layer", "Layer", "number", "the best by the inner scores", "d"),
            Column("accuracy", "Accuracy", "estimate", "balanced and held out"),
            Column("within_cells", "Within cells", "estimate", "inside conflict and direction"),
            Column("gain", "Gain", "estimate", "over the better baseline", "+"),
            Column("permuted", "Permuted", "estimate", "with shuffled labels", interval=False),
        ]
        scores = self.findings["peaks"] | self.findings["baselines"]
        rows: list[list[Cell]] = [
            [name, scores[key].get("layer")]
            + [stored_estimate(scores[key].get(column.key)) for column in columns[2:]]
            for key, name in (METHODS | BASELINES).items()
        ]
        return Table(columns, rows)

    @property
    def by_layer(self) -> Table:
        curves = self.findings["by_layer"]
        columns = [Column(method, name, "estimate") for method, name in METHODS.items()]
        rows = [
            [layer, *(stored_estimate(curves[method][index]["accuracy"]) for method in METHODS)]
            for index, layer in enumerate(self.findings["layers"])
        ]
        return Table([Column("layer", "Layer", "number", spec="d"), *columns], rows)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        findings = self.findings
        figures = {
            "accuracy_by_layer": draw.accuracy_by_layer(findings),
            "accuracy_by_position": draw.accuracy_by_position(findings),
            "projections": draw.projections(findings),
            "cosines": draw.cosines(findings),
        }
        transfers = ("position_transfer", "category_transfer")
        return figures | {key: draw.transfer(findings[key]) for key in transfers if findings[key]}

    def write(self, page: Path, folder: Path | None = None) -> None:
        """Write the page, and into `folder` each figure and table as files."""
        held_out = _HELD_OUT[self.findings["folds"]]
        write_page(page, "probes.html", report=self, findings=self.findings, held_out=held_out)
        if folder:
            for name, figure in self.figures.items():
                save_figure(figure, folder, name)
            self.summary.save(folder, "probes")
            self.by_layer.save(folder, "accuracy_by_layer")
