//! The fast verdicts equal the exact ones, at the very limit of each tolerance.

use ocl_spec::formula::Inputs;
use ocl_spec::input::{Amount, PAGE, Sieve};
use ocl_spec::spec::model::{Bound, Form};
use ocl_spec::spec::{Source, Suite, Target};
use ocl_spec::value::{LANES, Strided};
use ocl_spec::verify::Judge;

#[test]
fn both_paths_give_the_same_verdicts_at_the_limit() {
    let specs = ["math", "math_relaxed", "commonfns", "geometric"]
        .map(|name| crate::harness::root().join(format!("specs/{name}.toml")));
    let suite = Suite::new(specs.iter().map(|path| Source::read(path).unwrap()).collect()).unwrap();
    let (mut passed, mut failed) = (0, 0);
    for &case in suite.cases.iter().filter(|case| {
        suite.test(**case).width(case.point) == 2
            && !suite.id(**case).contains("=global")
            && !suite.id(**case).contains("=local")
    }) {
        let Ok(Bound { form: Form::Expression(test), .. }) =
            suite.specs[case.spec].bind(case, &Target::nominal())
        else {
            continue;
        };
        let (oracle, acceptance) = (&test.oracle, &test.oracle.results[0]);
        let sieve = Sieve::new(oracle, Amount::Rows(PAGE as u64), 1);
        let mut sifter = sieve.sifter();
        assert!(sifter.fill(0));
        let sampled: Vec<Vec<u64>> = sifter
            .page
            .iter()
            .map(|column| column.iter().step_by(PAGE / LANES).copied().collect())
            .collect();
        let strided =
            |scalar, bits| Strided { scalar, bytes: bytemuck::cast_slice(bits), stride: 8 };
        let columns: Vec<Strided> = oracle
            .columns
            .iter()
            .zip(&sampled)
            .map(|(column, bits)| strided(column.scalar, bits))
            .collect();
        let (inputs, scalar) = (Inputs { columns: &columns, memory: &[] }, acceptance.scalar);
        let judge = Judge::new(&oracle.graph, oracle.arithmetic, None, oracle.results.iter(), &[]);
        let mut session = judge.session();
        // The last values that pass on either side, by the exact path.
        let ends = (0..LANES).map(|row| {
            session
                .referee
                .accepted(acceptance, inputs, row, 0)
                .unwrap()
                .0
                .first()
                .copied()
                .unwrap_or([0, 0])
        });
        let ends: Vec<[u64; 2]> = ends.collect();
        session.evaluate(inputs, 0, LANES);
        session.prepare(acceptance, inputs).unwrap();
        for (side, step) in [(0, -1), (0, 0), (1, 0), (1, 1), (1, 100)] {
            let got: Vec<u64> = ends
                .iter()
                .map(|ends| scalar.unrank(ends[side].wrapping_add_signed(step) & scalar.mask()))
                .collect();
            let column = Strided { scalar, bytes: bytemuck::cast_slice(&got), stride: 8 };
            let fast = session.judge(acceptance, inputs, column, &[], 0.0).unwrap().wrong;
            let exact: Vec<usize> = (0..LANES)
                .filter(|&row| !session.decide(acceptance, inputs, row, got[row]).unwrap().passes())
                .collect();
            if let Some(row) = (0..LANES).find(|row| fast.contains(row) != exact.contains(row)) {
                let [input, got] = [(columns[0].scalar, sampled[0][row]), (scalar, got[row])]
                    .map(|(of, bits)| of.decimal(bits));
                panic!(
                    "{}: the paths differ on {got} at {input}, end {side} + {step}",
                    suite.id(case)
                );
            }
            (passed, failed) = (passed + LANES - exact.len(), failed + exact.len());
        }
    }
    assert!(passed > 100_000 && failed > 100_000, "{passed} passed and {failed} failed");
}
