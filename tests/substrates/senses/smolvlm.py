"""SmolVLM-256M as the two GGUF files that llama.cpp reads, converted once from its makers' repository."""

import json
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

from cogg.substrates.llama import convert, files

REPOSITORY = "HuggingFaceTB/SmolVLM-256M-Instruct"


def smolvlm():
    """The paths of the model and of its projector."""
    folder = files.cache() / "models" / REPOSITORY
    model, projector = folder / "test-model.gguf", folder / "test-mmproj.gguf"
    if not projector.exists():
        folder.mkdir(parents=True, exist_ok=True)
        source = Path(snapshot_download(REPOSITORY, allow_patterns=convert.SOURCE_FILES))
        config = json.loads((source / "config.json").read_bytes())
        tensors = dict(convert._read_safetensors(source / "model.safetensors"))
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _write_model(source, config, tensors, Path(scratch), model)
            _write_projector(config, tensors, Path(scratch) / projector.name)
            (Path(scratch) / projector.name).replace(projector)
    return model, projector


def _write_model(source, config, tensors, scratch, target):
    """Its language model is a SmolLM2, which cogg converts."""
    header, data = {}, bytearray()
    for name, weights in tensors.items():
        if name.startswith(("model.text_model.", "lm_head.")):
            upper_halves = (weights.view(np.uint32) >> 16).astype("<u2").tobytes()
            place = {"shape": weights.shape, "data_offsets": [len(data), len(data) + len(upper_halves)]}
            header[name.replace("text_model.", "")] = {"dtype": "BF16", **place}
            data += upper_halves
    listing = json.dumps(header).encode()
    (scratch / "model.safetensors").write_bytes(len(listing).to_bytes(8, "little") + listing + data)
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokenizer["model"]["merges"] = [" ".join(pair) for pair in tokenizer["model"]["merges"]]
    (scratch / "tokenizer.json").write_text(json.dumps(tokenizer))
    (scratch / "tokenizer_config.json").symlink_to(source / "tokenizer_config.json")
    ids = {it["content"]: it["id"] for it in tokenizer["added_tokens"]}
    ends = {"bos_token_id": ids["<|im_start|>"], "eos_token_id": ids["<end_of_utterance>"]}
    unbiased = {"rope_scaling": None, "attention_bias": False, "mlp_bias": False}
    (scratch / "config.json").write_text(json.dumps(unbiased | config["text_config"] | ends))
    convert.convert(scratch, target, "SmolVLM-256M-Instruct")


def _write_projector(config, tensors, target):
    vision, layers = config["vision_config"], 12
    writer = gguf.GGUFWriter(target, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(vision["image_size"])
    writer.add_vision_preproc_image_size(vision["image_size"])  # its makers use up to 16 tiles, which is slow
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(4 * vision["hidden_size"])
    writer.add_vision_block_count(layers)
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers)
    for name, weights in tensors.items():
        if name.startswith(("model.vision_model.", "model.connector.")):
            linear = weights.ndim == 2 and "embedding" not in name
            kind = gguf.GGMLQuantizationType.Q8_0 if linear else gguf.GGMLQuantizationType.F32
            tensor = names.get_name(name, try_suffixes=(".weight", ".bias"))
            writer.add_tensor(tensor, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
