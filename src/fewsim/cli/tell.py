"""`fewsim tell`."""

from omegaconf import DictConfig

from fewsim.cli.campaign import Campaign
from fewsim.cli.config import plain
from fewsim.errors import InputError
from fewsim.options import flag


def execute(composed: DictConfig) -> None:
    """Record a table of results, or release ids. The printed line is the acknowledgement."""
    config = plain(composed)
    if bool(config["results"]) == bool(config["release"]):
        raise InputError("give either results=FILE or release=pending, failed or ids; see --help")
    replace = flag("replace", config["replace"])
    campaign = Campaign(config["dir"])
    if config["release"]:
        done = f"released {len(campaign.release(config['release']))}"
    else:
        news = campaign.tell(config["results"], replace)
        failed = sum(result.error is not None for result in news)
        done = f"recorded {len(news) - failed} results and {failed} failures"
        done = done if news else "nothing new"
    ledger = campaign.folder.ledger
    counts = len(ledger.values), len(ledger.pending), len(ledger.failures)
    print("{}; now {} labelled, {} pending, {} failed".format(done, *counts), flush=True)
