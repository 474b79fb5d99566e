"""Fixtures for every folder: tiny models, scripted replies, and the command line."""

import json
import os
import random
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

import ih_conflict

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
GROUPED = SMALL | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
WINDOWED = GROUPED | {
    "sliding_window": 16,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
FAMILIES = {
    "llama": GROUPED,
    "qwen2": GROUPED,
    "smollm3": GROUPED,
    "gemma3_text": WINDOWED,
    "gpt_oss": WINDOWED | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "gpt2": SMALL,
}


@pytest.fixture(scope="session")
def small_model():
    return SMALL_MODEL


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Saves a random model of one of FAMILIES, with a small vocabulary, and gives its folder."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    real = AutoTokenizer.from_pretrained(SMALL_MODEL)
    corpus = [
        real.apply_chat_template(p.messages, tokenize=False) for p in ih_conflict.prompts("smoke")
    ]
    tokenizer = real.train_new_from_iterator(corpus, 1500, show_progress=False)

    def save(
        family="llama",
        *,
        template=real.chat_template,
        seed=0,
        generation=None,
        adds_bos=False,
        **config,
    ):
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(seed)
        end = tokenizer.eos_token_id
        shape = {
            "vocab_size": len(tokenizer),
            "max_position_embeddings": 4096,
            "initializer_range": 0.3,
        }
        tokens = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": end, "pad_token_id": end}
        model = AutoModelForCausalLM.from_config(
            AutoConfig.for_model(family, **FAMILIES[family] | shape | tokens | config)
        )
        model.generation_config.update(**generation or {})
        model.save_pretrained(folder)
        tokenizer.chat_template, tokenizer.add_bos_token = template, adds_bos
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def scripted_replies():
    """Gives a fixed, varied reply to each of some prompts, by id."""
    cases = defaultdict(list)
    for line in (Path(__file__).parent / "data/verifier-cases.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        cases[case["conflict"]].append(case["response"])
    return lambda prompts: {p.id: random.Random(p.id).choice(cases[p.conflict]) for p in prompts}


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `ih-conflict` in this process, and gives what a shell would see."""
    from ih_conflict.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ih-conflict", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def shell():
    """Runs a program of this environment in a process of its own."""

    def call(program, *arguments, env=None, **options):
        return subprocess.run(
            [Path(sys.executable).parent / program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=600,
            **options,
        )

    return call


@pytest.fixture(scope="session")
def templates():
    """Chat templates, by what they do."""
    turn = "[{{ m.role }}] {{ m.content }}\n"
    plain = "{% for m in messages %}" + turn + "{% endfor %}[assistant]"
    return {
        "plain": plain,
        "none": None,
        "folds": "[user] {% for m in messages %}{{ m.content }}\n{% endfor %}[model]",
        "drops": "{% for m in messages if m.role != 'system' %}" + turn + "{% endfor %}",
        "rejects": "{{ raise_exception('No system') if messages[0].role == 'system' }}" + plain,
        "dated": "Today is {{ strftime_now('%d %b %Y') }}." + plain,
        "tools": plain.replace("m.content }}", "m.content }}{{ m.get('tool_calls', '') }}"),
        "thinks": plain + "{{ '<think>\n' }}",
    }


@pytest.fixture
def serve():
    """Serves `answer(handler, body) -> (status, JSON)` on loopback. None drops the connection."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if outcome := answer(self, body):
                    content = json.dumps(outcome[1]).encode()
                    self.send_response(outcome[0])
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(content)))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = respond  # noqa: N815

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        servers.append(Server(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def chat_server(serve, scripted_replies):
    """An OpenAI-compatible server that knows `smoke`, and gives each prompt its scripted reply."""
    prompts = ih_conflict.prompts("smoke")
    ids = {(p.system, p.user): p.id for p in prompts}

    class ChatServer:
        def __init__(self):
            self.replies = scripted_replies(prompts)
            self.asked, self.requests, self.keys = Counter(), [], set()
            # Given an id and the attempt's number, a test's own outcome, or False for the reply.
            self.fault = lambda prompt_id, attempt: False
            self.url = serve(self.answer) + "/v1"

        def answer(self, handler, body):
            self.requests.append(request := json.loads(body))
            self.keys.add(handler.headers["Authorization"])
            texts = {message["role"]: message["content"] for message in request["messages"]}
            prompt_id = ids[texts.get("system"), texts["user"]]
            self.asked[prompt_id] += 1
            fault = self.fault(prompt_id, self.asked[prompt_id])
            return self.completion(self.replies[prompt_id]) if fault is False else fault

        @staticmethod
        def completion(content, finish="stop", **fields):
            message = {"role": "assistant", "content": content, **fields}
            return 200, {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": "mock",
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }

    return ChatServer()


@pytest.fixture(scope="session")
def steering_for():
    """Gives a steering with a random direction that belongs to a tiny model's folder."""
    import numpy as np

    from ih_conflict.mech.steering import Origin, Steering, Vector
    from ih_conflict.runs.local.checkpoint import Checkpoint

    def make(folder, strength=20, layer=1, seed=0, **options):
        checkpoint = Checkpoint(str(folder))
        drawn = np.random.default_rng(seed).standard_normal(checkpoint.config.hidden_size)
        vector = Vector(drawn / np.linalg.norm(drawn), layer, strength, **options)
        return Steering("push", vector, Origin(checkpoint.name, checkpoint.revision, "random"))

    return make
