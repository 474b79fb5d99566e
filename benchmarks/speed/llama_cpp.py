"""A Llama checkpoint in llama.cpp, whose packaged builds come with no converter."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf

from ih_conflict.runs.local.checkpoint import Checkpoint


def write_gguf(folder: Path, path: Path) -> None:
    """A Llama checkpoint for llama.cpp, in float32."""
    checkpoint = Checkpoint(str(folder))
    config, tokenizer = checkpoint.config, checkpoint.template().tokenizer
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    special = tokenizer.added_tokens_decoder
    writer.add_token_types([3 if token in special else 1 for token in range(config.vocab_size)])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in checkpoint.load("cpu", "float32").state_dict().items():
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring features, and transformers a head's two halves.
            halves = weight.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, (".weight",)), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def served(model: Path, slots: int, tokens: int) -> Iterator[str]:
    """The address of a one-thread server with room for `slots` conversations of `tokens`."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = f"--port {port} --threads 1 --parallel {slots} --ctx-size {slots * tokens} --jinja"
    log = model.with_suffix(".log")
    with log.open("w") as file:
        line = ["llama-server", "--model", str(model), *options.split()]
        server = subprocess.Popen(line, stdout=file, stderr=file)
    try:
        while "listening on" not in log.read_text().partition("model loaded")[2]:
            if server.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()
