"""What responses cost: as genai-prices says, at their date, and never zero for want of a price."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from transcripts import START, Claude

from jcr_ledger.derive import prices
from jcr_ledger.derive.prices import Counts, Prices, Pricing
from jcr_ledger.record.event import utc_text

MILLION = 1_000_000


def responding(model="claude-haiku-4-5", name="session", start=START, **usage):
    session = Claude(name, start=start).prompt("Go on").say("Done")
    session.records[-1]["message"].update(model=model, usage=usage or {"input_tokens": MILLION, "output_tokens": 0})
    return session


def configure(jcr, text):
    jcr.folder.mkdir(exist_ok=True)
    jcr.places.config.write_text(text)


def by_the_library(model, moment, counts):
    usage = Usage(
        input_tokens=sum(counts) - counts.output,
        output_tokens=counts.output,
        cache_read_tokens=counts.cache_read,
        cache_write_tokens=counts.cache_write + counts.cache_write_1h,
        cache_write_1h_tokens=counts.cache_write_1h,
    )
    return float(calc_price(usage, model, genai_request_timestamp=moment).total_price)


def test_our_arithmetic_is_the_library_s():
    ours, noise, compared = Prices(Pricing("")), random.Random(0), 0
    makers = [each for each in get_snapshot().providers if each.id in ("anthropic", "openai", "google", "deepseek")]
    models = [model.id for maker in makers for model in maker.models if maker.model_match.is_match(model.id)]
    for model in [model for model in models if not model.startswith("gpt-oss")] * 4:
        moment = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=noise.randrange(MILLION))
        counts = Counts(*(noise.randrange(noise.choice([1, 1000, 300_000])) for _ in Counts._fields))
        if (cost := ours.cost(model, utc_text(moment), counts)) is not None:
            assert cost / 1e9 == pytest.approx(by_the_library(model, moment, counts), abs=1e-8), model
            compared += 1
    assert compared > 300


@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4.5", "global.anthropic.claude-haiku-4-5-20251001-v1:0"])
def test_a_gateway_s_name_for_a_model_finds_its_price(model):
    assert Prices(Pricing("")).cost(model, None, Counts(MILLION, 0, 0, 0, 0)) == 10**9


def test_a_response_has_the_price_of_its_day(jcr):
    days = datetime(2025, 6, 1, tzinfo=UTC), datetime(2025, 7, 1, tzinfo=UTC)
    jcr("import", *(responding("o3", str(day), day).write() for day in days))
    assert jcr.column("SELECT cost_usd FROM token_usage ORDER BY timestamp") == [10, 2]


def test_a_cache_write_for_an_hour_costs_more(jcr):
    split = {"ephemeral_5m_input_tokens": 40_000, "ephemeral_1h_input_tokens": 60_000}
    jcr("import", responding(cache_creation_input_tokens=100_000, cache_creation=split).write())
    assert jcr.rows("SELECT cache_write_1h_tokens, cost_usd FROM token_usage") == [(60_000, pytest.approx(0.05 + 0.12))]


def test_a_model_with_no_price_is_null_and_counted(jcr):
    mixed = responding(name="mixed").say("More")
    mixed.records[-1]["message"]["model"] = "home-made"
    jcr("import", responding("home-made").write(), mixed.write())
    assert jcr.column("SELECT DISTINCT cost_usd FROM token_usage WHERE model = 'home-made'") == [None]
    assert jcr.rows("SELECT cost_usd, unpriced_responses FROM sessions ORDER BY 1") == [(None, 1), (1, 1)]


def test_the_user_s_prices_reach_history_and_are_signed(jcr):
    path = responding("home-made-7b").write()
    jcr("import", path)
    configure(jcr, '[prices."Home-made-*"]\ninput = 0.25\noutput = 1')
    jcr("verify", "--recompute")
    jcr("import", path)
    assert jcr.column("SELECT cost_usd FROM sessions") == [0.25]
    signed = json.loads(jcr.column("SELECT data FROM events WHERE intent = 'schema' ORDER BY seq DESC")[0])["prices"]
    assert signed == {"table": prices.table_version(), "own": {"home-made-*": {"input": "0.25", "output": "1.0"}}}
    configure(jcr, "")
    assert not jcr.json("verify", "--recompute")["warnings"]
    jcr("import", path)
    assert jcr.column("SELECT cost_usd FROM sessions") == [None]


def test_another_price_table_rebuilds(jcr, monkeypatch):
    path = responding().write()
    jcr("import", path)
    monkeypatch.setattr(prices, "table_version", lambda: "genai-prices 99")
    jcr("import", path)
    jcr("import", path)
    assert len(jcr.column("SELECT seq FROM events WHERE intent = 'schema'")) == 2


@pytest.mark.parametrize("price", ["input = -1\noutput = 1", "input = 1", "input = nan\noutput = 1"])
def test_a_wrong_price_is_an_error_that_names_the_file(jcr, price):
    configure(jcr, f"[prices.x]\n{price}")
    assert "config.toml" in jcr("import", responding().write(), exits=2).stderr


def test_the_table_is_loaded_only_for_a_new_model(jcr):
    jcr("import", responding().write())
    script = Path("says_what_it_loaded.py")
    script.write_text(
        "import atexit, sys; atexit.register(lambda: print('genai_prices' in sys.modules))\n"
        "from jcr_ledger.cli.main import cli; cli()"
    )
    for model, is_loaded in (("claude-haiku-4-5", False), ("o3", True)):
        with jcr.start("import", responding(model, model).write(), script=script) as process:
            assert process.communicate()[0].split()[-1] == str(is_loaded)


def test_activity_adds_up_to_the_other_views(corpus):
    sums = "sum(prompts), sum(tool_calls), sum(edits), sum(responses), sum(output_tokens), round(sum(cost_usd), 6)"
    assert corpus.rows(f"SELECT {sums} FROM activity") == corpus.rows("""
        SELECT (SELECT sum(human_prompts) FROM sessions), (SELECT count(*) FROM tool_calls),
          (SELECT count(*) FROM file_changes WHERE outcome = 'ok'), count(*), sum(output_tokens),
          round(sum(cost_usd), 6)
        FROM token_usage
    """)
