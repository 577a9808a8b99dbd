"""One file for each kind of experiment. A plug-in adds another in the same way, with the names below."""

from gecflow.report.claims import Claim as Claim
from gecflow.report.claims import Contrast as Contrast
from gecflow.report.figures import panels as panels
from gecflow.report.kind import Kind as Kind
from gecflow.report.results import Results as Results
from gecflow.report.results import tested as tested
from gecflow.report.table import Table as Table
from gecflow.study.experiments import KINDS as KINDS
from gecflow.study.experiments import PLAIN as PLAIN
from gecflow.study.experiments import System as System
