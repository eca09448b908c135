"""Tiny masked language models with random weights, and the comparison of an imported one with its source."""

import string

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

SIZE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
SIZE |= {"initializer_range": 0.5, "max_position_embeddings": 42}
WORDS = ["the", "cat", "dog", "sat", "on", "mat", ".", "[", "]"]
WORDS += [start + letter for start in ("", "##") for letter in string.ascii_lowercase]


def save(folder, network, tokenizer, config):
    torch.manual_seed(0)
    network(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def protein_model(folder):
    pieces = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "<null_1>", "<mask>"]
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(pieces))
    config = transformers.EsmConfig(
        vocab_size=33, mask_token_id=32, pad_token_id=1, token_dropout=True, position_embedding_type="rotary", **SIZE
    )
    return save(folder, transformers.EsmForMaskedLM, transformers.EsmTokenizer(folder / "vocab.txt"), config)


def word_piece_model(folder, network=transformers.BertForMaskedLM, more_words=0, **sizes):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *(f"w{number}" for number in range(more_words))]
    tokenizer = transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)})
    return save(folder, network, tokenizer, transformers.BertConfig(vocab_size=len(pieces), **SIZE | sizes))


def byte_pair_model(folder):
    """With an output layer of its own, and more outputs than tokens."""
    special = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "mask_token": "<mask>"}
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=list(special.values()), initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    backend.train_from_iterator(["the cat sat on the mat.", "cat"] * 4, trainer)
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    config = transformers.RobertaConfig(vocab_size=backend.get_vocab_size() + 3, tie_word_embeddings=False, **SIZE)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special)
    return save(folder, transformers.RobertaForMaskedLM, tokenizer, config)


@torch.no_grad()
def largest_differences(model, source, text):
    """In the probability of each position's own token and of the five likeliest, with that position masked.

    First with the source's softmax over the tokens that may be drawn, then with it over all of them.
    """
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    network = transformers.AutoModelForMaskedLM.from_pretrained(source).eval()
    ids, codec = tokenizer(text)["input_ids"], model.info().codec
    if hasattr(codec, "alphabet"):
        symbol_of = {tokenizer.convert_tokens_to_ids(letter): at for at, letter in enumerate(codec.alphabet)}
    else:
        symbol_of = {token: token for token in sorted(set(range(codec.symbols)) - set(codec.special))}
    assert not symbol_of.keys() & tokenizer.all_special_ids
    tokens, drawn, differences = [symbol_of[each] for each in ids[1:-1]], torch.tensor(list(symbol_of)), []
    for at in range(len(tokens)):
        masked = torch.tensor([[*ids[: at + 1], tokenizer.mask_token_id, *ids[at + 2 :]]])
        theirs = network(masked).logits[0, at + 1].softmax(-1)
        chosen = [ids[at + 1], *drawn[theirs[drawn].topk(5)[1]].tolist()]
        inputs = [[*tokens[:at], symbol_of[each], *tokens[at + 1 :]] for each in chosen]
        ours = np.exp([-score.nll for score in model.likelihood(inputs, reference=text, only=[at]).scores])
        differences.append([abs(ours - (theirs[chosen] / total).numpy()).max() for total in (theirs[drawn].sum(), 1)])
    return np.max(differences, 0)
