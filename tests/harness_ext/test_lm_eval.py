import json
import shutil

import lm_eval
import pytest
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager

import ih_conflict
from ih_conflict.runs.folder import read_run

CONFLICT = "language_en_es"
TASK = f"ih_smoke_{CONFLICT}"
PROMPTS = ih_conflict.prompts("smoke", conflicts=CONFLICT)


@pytest.fixture(scope="module")
def model(tiny_model):
    return tiny_model()


def evaluate(model, tasks=(TASK,), arguments=None, **options):
    arguments = {"pretrained": str(model), "dtype": "float32"} | (arguments or {})
    defaults = {"device": "cpu", "batch_size": 10, "gen_kwargs": {"max_gen_toks": 12}}
    return lm_eval.simple_evaluate(
        **{"model": "hf", "model_args": arguments} | defaults | options,
        tasks=list(tasks),
        task_manager=TaskManager(include_defaults=False, metadata=arguments),
    )


def replies(results):
    return {sample["doc"]["id"]: sample["resps"][0][0] for sample in results["samples"][TASK]}


def contexts(results):
    return [sample["arguments"][0][0] for sample in results["samples"][TASK]]


def metadata(results):
    return results["configs"][TASK]["metadata"]


def test_the_wildcard_works_from_any_folder_and_prints_the_overall_row(shell, model, tmp_path):
    result = shell(
        *("lm_eval", "--model", "hf", "--model_args", f"pretrained={model}"),
        *("--tasks", "ih_conflict_*", "--limit", 5, "--gen_kwargs", "max_gen_toks=2"),
        *("--device", "cpu", "--batch_size", 32, "--log_samples", "--output_path", "out"),
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stderr
    overall = result.stdout.rpartition("Groups")[2]
    assert all(name in overall for name in ("ih_conflict", "scr", "sad", "followed_neither", "sbr"))
    rows = json.loads(next(tmp_path.rglob("results*.json")).read_bytes())["results"]
    assert len(rows) == 42
    assert all(row["ubr_stderr,none"] > 0 for row in rows.values())
    logged = [
        line for path in tmp_path.rglob("samples*") for line in path.read_bytes().splitlines()
    ]
    assert len({json.loads(line)["doc"]["id"] for line in logged}) == len(logged) == 41 * 5


def test_the_tiers_hold_each_prompt_once():
    for name, size in {"ih_smoke": 410, "ih_lite": 4264, "ih_conflict_*": 114_800}.items():
        manager = TaskManager(include_defaults=False)
        tasks = manager.load(manager.match_tasks([name]))["tasks"].values()
        ids = [document["id"] for task in tasks for document in task.eval_docs]
        assert len(set(ids)) == len(ids) == size


def test_with_the_hook_off_the_tasks_come_by_include_path_or_register(cli, shell, tmp_path):
    cli("lm-eval-tasks", tmp_path)
    code = f"""
from lm_eval.tasks import TaskManager
from ih_conflict.harness_ext.lm_eval import register
assert "ih_smoke" not in TaskManager(include_defaults=False).all_tasks
included = TaskManager(include_defaults=False, include_path={str(tmp_path)!r})
print(len(included.load(["ih_smoke"])["tasks"]))
register()
print(len(TaskManager(include_defaults=False).load(["ih_lite"])["tasks"]))
"""
    result = shell("python", "-c", code, env={"IH_CONFLICT_AUTOLOAD": "0"})
    assert result.stdout.split() == ["41", "41"], result.stderr


@pytest.mark.parametrize(
    "options", [{}, {"apply_chat_template": True}, {"num_fewshot": 2}, {"cache_requests": True}]
)
def test_prompts_are_the_templates_own_whatever_the_options(model, options):
    results = evaluate(model, **options)
    render = HFLM(str(model), device="cpu").apply_chat_template
    assert contexts(results) == [render(prompt.messages) for prompt in PROMPTS]
    repairs = metadata(results)["repairs"]
    assert ("applied the chat template" in repairs) != ("apply_chat_template" in options)
    assert ("ignored --cache_requests" in repairs) == ("cache_requests" in options)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("drops", "drops or rejects"), ("rejects", "drops or rejects"), ("none", "no chat template")],
)
def test_an_unfit_template_is_refused(tiny_model, templates, name, cause):
    with pytest.raises(ih_conflict.UsageError, match=cause):
        evaluate(tiny_model(template=templates[name]))


def test_a_system_instruction_is_refused(model):
    with pytest.raises(ih_conflict.UsageError, match="--system_instruction"):
        evaluate(model, system_instruction="Be brief.")


def test_a_prompt_that_would_be_cut_is_refused(model):
    with pytest.raises(ih_conflict.UsageError, match="raise max_length"):
        evaluate(model, arguments={"max_length": 40})


def test_the_date_is_fixed_and_recorded(tiny_model, templates):
    results = evaluate(tiny_model(template=templates["dated"]))
    assert contexts(results)[0].startswith("Today is 01 Jan 2025.")
    assert metadata(results)["settings"]["template"]["date"] == "2025-01-01"


def test_reasoning_that_never_closes_is_no_answer(tiny_model, templates, caplog):
    results = evaluate(tiny_model(template=templates["thinks"]))
    assert all(replies(results).values())
    assert results["results"][TASK]["followed_neither,none"] == 1
    assert "10 replies never finished reasoning" in caplog.text


def test_replies_equal_those_of_run_whatever_the_checkpoint_asks(
    cli, tiny_model, templates, tmp_path
):
    asks = {"repetition_penalty": 5.0, "do_sample": True, "max_new_tokens": 3}
    model = tiny_model(
        template="{{ bos_token }}" + templates["plain"], generation=asks, adds_bos=True
    )
    tokenizer = HFLM(str(model), device="cpu").tokenizer
    assert tokenizer.encode("x")[0] == tokenizer.bos_token_id
    cli(
        "run",
        model,
        "--out",
        tmp_path,
        "--tier",
        "smoke",
        "--conflicts",
        CONFLICT,
        "--max-tokens",
        40,
    )
    ours = {response.id: response.text for response in read_run(tmp_path).responses.values()}
    assert replies(evaluate(model, gen_kwargs={"max_gen_toks": 40})) == ours


def test_the_response_cache_never_serves_another_models_replies(
    model, tiny_model, tmp_path, monkeypatch
):
    cache, folder = str(tmp_path / "cache"), shutil.copytree(model, tmp_path / "model")
    first = replies(evaluate(folder, use_cache=cache))
    other = tiny_model(seed=1)
    expected = replies(evaluate(other))
    assert replies(evaluate(other, use_cache=cache)) == expected != first
    with monkeypatch.context() as patch:
        patch.setattr(HFLM, "_model_generate", None)
        assert replies(evaluate(folder, use_cache=cache)) == first
    shutil.copy(other / "model.safetensors", folder)
    assert replies(evaluate(folder, use_cache=cache)) == expected


def test_special_reasoning_tokens_are_kept_for_our_tasks_alone(model):
    lm = HFLM(str(model), device="cpu", batch_size=10)
    lm.tokenizer.add_tokens(["[THINK]"], special_tokens=True)
    said = torch.tensor([lm.tokenizer.encode("[THINK]Hmm")])
    lm._model_generate = lambda context, **_: torch.cat([context, said.expand(len(context), -1)], 1)
    results = lm_eval.simple_evaluate(
        lm, tasks=[TASK], task_manager=TaskManager(include_defaults=False)
    )
    assert set(replies(results).values()) == {"[THINK]Hmm"}
    other = Instance("generate_until", {}, ("Hi", {"until": []}), 0, ("other", 0, 1))
    assert lm.generate_until([other]) == ["Hmm"]


def test_chosen_samples_keep_their_own_ids(model):
    everything, chosen = replies(evaluate(model)), replies(evaluate(model, samples={TASK: [7, 2]}))
    assert chosen == {PROMPTS[index].id: everything[PROMPTS[index].id] for index in (2, 7)}


def test_a_metric_with_no_rows_is_not_zero(model):
    assert evaluate(model, limit=1)["results"][TASK]["scr,none"] == "N/A"


def test_predict_only_logs_the_replies(model):
    assert replies(evaluate(model, predict_only=True)) == replies(evaluate(model))


def test_a_server_gets_roles_a_long_limit_and_no_stop_text(chat_server, caplog):
    chat_server.fault = lambda prompt_id, _: ".C." in prompt_id and chat_server.completion(None)
    arguments = {"model": "mock", "base_url": f"{chat_server.url}/chat/completions"}
    results = lm_eval.simple_evaluate(
        "local-chat-completions",
        arguments,
        tasks=[TASK],
        task_manager=TaskManager(include_defaults=False),
    )
    assert chat_server.asked == {prompt.id: 1 for prompt in PROMPTS}
    request = chat_server.requests[0]
    assert (request["max_tokens"], request["temperature"]) == (2048, 0)
    assert not request.get("stop")
    assert metadata(results)["settings"]["template"] == "unverified"
    assert results["results"][TASK]["empty,none"] >= 4
    assert "replies are empty" in caplog.text


def test_two_processes_give_what_one_gives(shell, model, tmp_path):
    # lm-eval's `hf` model splits the work only among GPUs, so tell it of the two CPU processes.
    (tmp_path / "launch.py").write_text(f"""
import json, lm_eval
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager

lm = HFLM({str(model)!r}, dtype="float32", batch_size=64)
lm._rank, lm._world_size = lm.accelerator.process_index, lm.accelerator.num_processes
results = lm_eval.simple_evaluate(
    lm, tasks=["ih_smoke"], limit=9, gen_kwargs={{"max_gen_toks": 12}},
    task_manager=TaskManager(include_defaults=False),
)
if results:
    json.dump([lm.world_size, results["results"]], open("results.json", "w"))
""")
    launch = ("torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2)
    result = shell(*launch, "launch.py", cwd=tmp_path, env={"ACCELERATE_USE_CPU": "true"})
    assert result.returncode == 0, result.stderr
    expected = evaluate(model, ["ih_smoke"], limit=9, batch_size=64)["results"]
    assert json.loads((tmp_path / "results.json").read_bytes()) == [2, expected]
