"""Fitting one method for one run of a model."""

import logging
from itertools import chain

from gecflow.datastore.store import Datastore
from gecflow.decoding.fitting import fit_method, save_weights
from gecflow.decoding.method import Loaded
from gecflow.models.model import load_model
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import read_pairs

log = logging.getLogger(__name__)


def fit_for_run(plan: Plan, run: str, title: str) -> None:
    fit, layout = plan.fits_of_run(run)[title], plan.layout
    log.info("fitting %s with %s", fit.name, fit.method.model_dump(by_alias=True, exclude_defaults=True))
    model, dataset, store = load_model(**plan.inference_options(run)), str(fit.method.fit_on), fit.method.datastore
    loaded = Loaded(model, Datastore(layout.datastore(run, store), model) if store else None)
    form = plan.text_form(run, plan.study.language_of_pairs(dataset))
    trained_on = chain.from_iterable(read_pairs(layout.pairs(name)) for name in plan.study.training_datasets(run))
    weights = fit_method(fit, loaded, form.pairs(read_pairs(layout.pairs(dataset))), form.pairs(trained_on))
    save_weights(weights, layout.fitted(run, title))
