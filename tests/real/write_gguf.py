"""Converts a SmolLM2 download to 8-bit GGUF: `python write_gguf.py FOLDER OUTPUT`.

llama.cpp's own converter needs PyTorch. This one runs in an environment with gguf and numpy.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy

EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0


def describe_network(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    settings = {
        "vocab_size": writer.add_vocab_size,
        "max_position_embeddings": writer.add_context_length,
        "num_hidden_layers": writer.add_block_count,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
        "bos_token_id": writer.add_bos_token_id,
        "eos_token_id": writer.add_eos_token_id,
    }
    for key, add in settings.items():
        add(config[key])
    writer.add_rope_dimension_count(head_size(config))


def describe_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for token in tokenizer["added_tokens"]:
        if token["special"]:
            kinds[token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])


def read_safetensors(path):
    """Yield each name with its float32 array. The safetensors library has no numpy bfloat16."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        data_start = file.tell()
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise SystemExit(f"{name} is {entry['dtype']}, and only BF16 is read.")
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            stored = numpy.frombuffer(file.read(end - start), numpy.uint8)
            values = gguf.dequantize(stored, gguf.GGMLQuantizationType.BF16)
            yield name, values.reshape(entry["shape"])


def head_size(config):
    return config["hidden_size"] // config["num_attention_heads"]


def pair_rotary_rows(matrix, size):
    """Hugging Face rotates a head's row i with row i + size/2; llama.cpp rotates neighbours."""
    within_head = [row // 2 + row % 2 * (size // 2) for row in range(size)]
    return matrix[[head + row for head in range(0, len(matrix), size) for row in within_head]]


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, arch="llama")
    describe_network(writer, config)
    describe_tokenizer(writer, folder)
    renaming = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for original, values in read_safetensors(folder / "model.safetensors"):
        name = renaming.get_name(original.removesuffix(".weight"))
        if name.endswith(("attn_q", "attn_k")):
            values = pair_rotary_rows(values, head_size(config))
        if values.ndim == 2:
            packed = gguf.quantize(values, EIGHT_BIT)
            writer.add_tensor(f"{name}.weight", packed, raw_dtype=EIGHT_BIT)
        else:
            writer.add_tensor(f"{name}.weight", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
