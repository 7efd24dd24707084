"""Gives the Go program something to be compared with. README.md says how to use it.

seed FOLDER      saves a GPT-2 of 124 million seeded weights, with Hugging Face's own class
record FOLDER    writes reference.json, with that class's logits, and its tokens if the folder has a tokenizer
time FOLDER      measures `gpt2 -speed` and PyTorch in turns, the latter with CUDA graphs if there is a GPU
"""

import argparse
import json
import re
import statistics
import subprocess
import time
from pathlib import Path

import torch
from torch.nn import functional
from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

AWKWARD_TEXTS = [
    "Hello, world! It's 12:30, and we'RE late; they'd've gone.",
    "  two spaces,\ttabs\t\t, a line\r\nand three\n\n\n then blanks   ",
    "na\u00efve cafe\u0301 \u65e5\u672c\u8a9e \u05e9\u05dc\u05d5\u05dd \u0663\u00b2\u2167",
    "\U0001f469\u200d\U0001f467 \U0001f1f3\U0001f1f1 \ufeff\ufffd \u00a0\u2003\u0085\u2028x \x00\x1c\x7f\u00ad",
    "one<|endoftext|> two <|endoftext|><|endoftext|>\n<|endoftext",
    "a" * 300 + " " + "=" * 130 + " 1234567890123",
]


def seed(folder):
    torch.manual_seed(1)
    model = GPT2LMHeadModel(GPT2Config())
    # A new model has gains of 1, biases of 0 and nearly even attention, all of which would hide mistakes.
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.add_(0.1 * torch.randn_like(parameter))
        elif "c_attn" in name:
            parameter.mul_(3)
    model.save_pretrained(folder)


def record(folder):
    exact, short = (GPT2LMHeadModel.from_pretrained(folder, dtype=dtype) for dtype in (torch.float32, torch.bfloat16))
    positions = exact.config.n_positions
    torch.manual_seed(2)
    cases = []
    # Each case is a prompt and the model's own continuation, with the logits from which each new token came.
    for length in (1, positions // 4 - 2, positions - 3):
        tokens = torch.randint(exact.config.vocab_size, (length,)).tolist()
        logits, misses = [], []
        for _ in range(4):
            want, got = (model(torch.tensor([tokens]), logits_to_keep=1).logits[0, -1] for model in (exact, short))
            miss = got - want
            misses.append(float((miss - miss.mean()).abs().max() / want.std()))
            logits.append(want.tolist())
            tokens.append(int(want.argmax()))
        cases.append({"prompt": tokens[:length], "continuation": tokens[length:], "logits": logits, "allowed": max(misses)})

    texts = []
    if (folder / "merges.txt").exists():
        tokenizer = GPT2Tokenizer.from_pretrained(folder)
        texts = [{"text": text, "tokens": tokenizer.encode(text)} for text in AWKWARD_TEXTS]
    (folder / "reference.json").write_text(json.dumps({"cases": cases, "texts": texts}))


class Generator:
    """Runs the modules of a GPT2LMHeadModel with fixed shapes and addresses, as a CUDA graph needs."""

    def __init__(self, model):
        self.model, config = model, model.config
        self.all_positions = torch.arange(config.n_positions, device=model.device)
        self.prompt = self.all_positions % config.vocab_size
        self.token, self.position = self.prompt[:1].clone(), self.all_positions[:1].clone()
        # As in the Go program, a row has a position's query, key and value, so prefill fills the cache without a copy.
        self.cache = torch.zeros(config.n_layer, config.n_positions, 3 * config.n_embd, dtype=model.dtype, device=model.device)

    def forward(self, tokens, positions, attend):
        parts = self.model.transformer
        x = parts.wte(tokens) + parts.wpe(positions)
        for block, cache in zip(parts.h, self.cache, strict=True):
            attended = attend(block.attn.c_attn, block.ln_1(x), cache)
            x = x + block.attn.c_proj(attended.transpose(1, 2).reshape(x.shape))
            x = x + block.mlp.c_proj(functional.gelu(block.mlp.c_fc(block.ln_2(x)), approximate="tanh"))
        self.token.copy_(self.model.lm_head(parts.ln_f(x[-1:])).argmax(-1))

    def split(self, rows):
        """Returns the queries, the keys and the values in rows of the cache."""
        return rows.view(1, len(rows), 3, self.model.config.n_head, -1).permute(2, 0, 3, 1, 4)

    def prefill(self):
        def attend(project, x, cache):
            torch.addmm(project.bias, x, project.weight, out=cache)
            return functional.scaled_dot_product_attention(*self.split(cache), is_causal=True)

        self.forward(self.prompt, self.all_positions, attend)

    def decode(self):
        mask = torch.where(self.all_positions <= self.position, 0, -torch.inf).to(self.model.dtype)[None]

        def attend(project, x, cache):
            row = project(x)
            cache.index_copy_(0, self.position, row)
            return functional.scaled_dot_product_attention(self.split(row)[0], *self.split(cache)[1:], attn_mask=mask)

        self.forward(self.token, self.position, attend)
        self.position.add_(1)


def captured(step):
    """Returns a function that does what step does, through a CUDA graph if there is a GPU."""
    if not torch.cuda.is_available():
        return step
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # the libraries must set themselves up outside the capture
        step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def median_time(run):
    times = []
    while len(times) < 101 and sum(times) < 0.5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def pytorch_turns(folder):
    """Yields what a turn of `gpt2 -speed` prints: the milliseconds of prefill, and the tokens a second of decoding."""
    device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)
    generator = Generator(GPT2LMHeadModel.from_pretrained(folder, dtype=dtype).to(device))
    positions = len(generator.prompt)
    prefill, decode = captured(generator.prefill), captured(generator.decode)
    print(f"PyTorch {torch.__version__} on {device}, in {dtype}")

    def read_prompt():
        prefill()
        return generator.token.item()

    def fill_positions():
        generator.token.zero_()
        generator.position.zero_()
        for _ in range(positions):
            decode()
        return generator.token.item()

    while True:
        yield median_time(read_prompt) * 1e3, positions / median_time(fill_positions)


def gust_turns(folder, program):
    """Yields the figures of the Go program, which waits for a line between its turns."""
    command = [program.resolve(), "-model", folder, "-speed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        while figures := re.findall(r": ([\d.]+)", process.stdout.readline() + process.stdout.readline()):
            yield tuple(map(float, figures))
            print(file=process.stdin, flush=True)
    raise SystemExit(f"{program} failed")


def measure(folder, program, turns):
    def show(name, prefill, decoding):
        print(f"{name:<16} prefill {prefill:.3f} ms, decoding {decoding:.0f} tokens a second", flush=True)

    contenders = {"gust": gust_turns(folder, program), "PyTorch": pytorch_turns(folder)}
    results = {name: [] for name in contenders}
    for _ in range(turns):
        for name, contender in contenders.items():
            results[name].append(next(contender))
            show(name, *results[name][-1])
    ours, theirs = ([statistics.median(column) for column in zip(*rows)] for rows in results.values())
    show("gust, median", *ours)
    show("PyTorch, median", *theirs)
    print(f"gust takes {ours[0] / theirs[0]:.2f} times PyTorch's time for prefill, and makes {ours[1] / theirs[1]:.2f} times its tokens")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["seed", "record", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, default="gpt2", help="the Go program for time, as `go build` made it")
    parser.add_argument("--turns", type=int, default=5, help="how often time measures each of the two")
    arguments = parser.parse_args()
    with torch.no_grad():
        if arguments.command == "time":
            measure(arguments.folder, arguments.program, arguments.turns)
        else:
            {"seed": seed, "record": record}[arguments.command](arguments.folder)
