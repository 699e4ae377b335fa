"""Run many random proofs, and print each one that proves something false.

python -m benchmarks.soundness [FIRST_SEED] [SEED_COUNT]
"""

import sys

from lemmacheck.theory.checker.knowledge import ProofError
from tests.theory.random_proofs import evaluate_random_proof


def main(first_seed=1000, seed_count=300):
    fact_count = unevaluated_count = failure_count = 0
    for seed in range(first_seed, first_seed + seed_count):
        try:
            proof, validation = evaluate_random_proof(seed, multiplier_count=1, search_count=seed % 20 == 0)
        except ProofError as error:
            failure_count += 1
            print(f"seed {seed}: {error}")
        else:
            fact_count += len(proof.facts)
            unevaluated_count += not validation.instance_count
    print(f"{seed_count} proofs, {fact_count} facts, {unevaluated_count} unevaluated, {failure_count} false")
    return bool(failure_count)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
