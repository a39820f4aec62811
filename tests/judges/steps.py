"""An experiment's updates, stated in PyTorch from the manual."""

import copy
from dataclasses import dataclass

import torch
from torch.optim import lr_scheduler

from judges import losses, optimizers

STEPS, MEAN, STD, DECAY = 10, 0.45, 0.25, 0.7
SETTINGS = {"schedule": [{"type": "cosine", "unit": "step", "end": STEPS}], "ema": {"decay": DECAY}}


@dataclass
class Batch:
    pixels: torch.Tensor  # [N, H, W, C]
    targets: torch.Tensor
    partners: torch.Tensor
    mask: torch.Tensor  # [H, W], each pixel's share of its own image
    epoch: int = 1

    def images(self, dtype, mixed=True):
        x = self.pixels.permute(0, 3, 1, 2).contiguous().to(dtype)
        if mixed:
            x = self.mask.to(dtype) * x + (1 - self.mask.to(dtype)) * x[self.partners]
        return (x / 255 - MEAN) / STD


def floating(model):
    return {k: v for k, v in model.state_dict().items() if v.is_floating_point()}


def learner_specs(experiment):
    return [experiment | peer for peer in [{}, *experiment.get("aux_models", ())]]


def holds(setting, epoch):
    if not isinstance(setting, dict):
        return bool(setting)
    within = setting.get("first", 1) <= epoch <= setting.get("last", epoch)
    return within == setting.get("inside", True)


class Learner:
    def __init__(self, spec, start, dtype):
        self.spec, self.autocast = spec, dtype == torch.bfloat16
        self.dtype = torch.float32 if self.autocast else dtype
        self.model = copy.deepcopy(start).to(self.dtype)
        self.optimizers = optimizers.build(spec["optimizer"], self.model)
        self.schedules = [lr_scheduler.CosineAnnealingLR(o, STEPS) for o in self.optimizers]

    def logits(self, batch, rows, mixed=True):
        """They carry the last layer's input along, as `features`."""
        *_, last = self.model.modules()
        inputs = []
        hook = last.register_forward_pre_hook(lambda _, given: inputs.extend(given))
        with hook, torch.autocast("cpu", enabled=self.autocast):
            logits = self.model(batch.images(self.dtype, mixed)[rows]).to(self.dtype)
        logits.features = inputs[0].flatten(1).to(self.dtype)
        return logits

    def open_only(self, patterns):
        self.model.zero_grad()
        for name, layer in self.model.named_modules():
            layer.training = any(optimizers.matches(pattern, name) for pattern in patterns)
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(layer.training)
        self.learning = [p for p in self.model.parameters() if p.requires_grad]

    def backward(self, logits, batch, rows, peers):
        spec, share = self.spec["loss"], batch.mask.double().mean().item()
        own = losses.own(spec, logits, batch.targets, rows, batch.partners, share)
        if "triplet" in spec:
            hardest = losses.triplet(spec["triplet"], logits.features, batch.targets[rows])
            own = own + hardest / len(batch.targets)
        mutual = sum((losses.mutual(spec, logits, peer) for peer in peers), own.new_zeros(()))
        mutual = mutual / max(len(peers), 1) / len(batch.targets)
        if self.learning:
            (own + mutual).backward()
        return torch.stack([own, mutual]).detach()

    def climb(self, sam):
        sizes = [p.detach().abs() if sam.get("adaptive") else 1 for p in self.learning]
        pairs = list(zip(sizes, self.learning, strict=True))
        norm = torch.cat([(size * p.grad).flatten() for size, p in pairs]).norm()
        for size, p in pairs:
            p.data += sam.get("rho", 0.05) * size * size * p.grad / (norm + 1e-12)
        self.model.zero_grad()

    def update(self):
        if clip := self.spec["optimizer"].get("clip_norm"):
            torch.nn.utils.clip_grad_norm_(self.learning, clip)
        for optimizer, schedule in zip(self.optimizers, self.schedules, strict=True):
            optimizer.step()
            schedule.step()


def take_gradients(learners, batch):
    """Gives each learner's own and mutual loss."""
    experiment, epoch = learners[0].spec, batch.epoch
    train, mutual = experiment["train"], experiment.get("mutual", {})
    patterns = train["open_layers"] if epoch <= train.get("fixbase_epochs", 0) else ["*"]
    for index, learner in enumerate(learners):
        learner.open_only([] if index and holds(mutual.get("freeze_aux"), epoch) else patterns)

    def peers_of(learner, logits):
        apart = holds(mutual.get("off"), epoch)
        return [z for each, z in logits.items() if each is not learner and not apart]

    parts = torch.arange(len(batch.targets)).chunk(train.get("accumulate", 1))
    first = [{learner: learner.logits(batch, rows) for learner in learners} for rows in parts]
    sums = [
        sum(
            learner.backward(logits[learner], batch, rows, peers_of(learner, logits))
            for rows, logits in zip(parts, first, strict=True)
        )
        for learner in learners
    ]
    for learner in learners:
        if "sam" in learner.spec["optimizer"] and learner.learning:
            before = copy.deepcopy(learner.model.state_dict())
            learner.climb(learner.spec["optimizer"]["sam"])
            for rows, logits in zip(parts, first, strict=True):
                again = learner.logits(batch, rows)
                learner.backward(again, batch, rows, peers_of(learner, logits))
            learner.model.load_state_dict(before)
    return sums


def train(experiment, starts, batches, dtype, before_step=None, kind=Learner):
    """Everything that is compared, from copies of `starts` trained in `dtype`."""
    specs = learner_specs(experiment)
    learners = [kind(*pair, dtype) for pair in zip(specs, starts, strict=True)]
    main, results, sums = learners[0], {}, []
    average = copy.deepcopy(floating(main.model))
    rows = torch.arange(len(batches[0].targets))
    for step, batch in enumerate(batches, 1):
        if before_step:
            before_step(main.model, batch)
        if step == 1:
            results["logits.first"] = copy.deepcopy(main).logits(batch, rows, mixed=False)
        sums.append(take_gradients(learners, batch))
        for name, parameter in main.model.named_parameters() if step == 1 else ():
            if parameter.grad is not None and experiment["optimizer"].get("type") != "muon":
                results[f"gradient.{name}"] = parameter.grad.clone()  # Muon overwrites Stoker's
        for learner in learners:
            learner.update()
        for name, value in floating(main.model).items():
            average[name].lerp_(value, 1 - min(DECAY, (1 + step) / (10 + step)))

    main.model.eval()
    results["logits.evaluated"] = main.logits(batches[0], rows, mixed=False)
    results |= {f"ema.{name}": value for name, value in average.items()}
    for index, learner in enumerate(learners):
        owner = f"aux{index}" if index else "model"
        results |= {f"{owner}.{k}": v for k, v in floating(learner.model).items()}
        if not index or "mutual" not in experiment:  # a teacher's are not all taken
            results[f"losses.{index}"] = torch.stack([each[index] for each in sums])
    return {name: value.detach().double() for name, value in results.items()}
