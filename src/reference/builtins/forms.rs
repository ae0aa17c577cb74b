//! Gathers the forms of a transcendental function into one primitive.

use crate::reference::exact::long::LongForm;
use crate::reference::fast::approximation::{Approximation, Bits36Form, DoubleDoubleForm};
use crate::reference::function::{Function, Shape};
use crate::value::Wide;

/// Every function has a series and a library form, and may have the others. Each form takes the
/// first and the last operand, so a function of one operand gets it twice.
pub(super) struct Forms {
    signature: &'static str,
    doc: &'static str,
    shape: Shape,
    series: Option<fn(Wide, Wide) -> Wide>,
    error_near_zeros: Option<fn(Wide) -> Wide>,
    long: Option<LongForm>,
    library: Option<fn(f64, f64) -> f64>,
    library_ulp: f64,
    bits36: Option<Bits36Form>,
    double_double: Option<DoubleDoubleForm>,
    below_exp: Option<f64>,
}

pub(super) fn declare(signature: &'static str, doc: &'static str, shape: Shape) -> Forms {
    Forms {
        signature,
        doc,
        shape,
        series: None,
        error_near_zeros: None,
        long: None,
        library: None,
        library_ulp: f64::INFINITY,
        bits36: None,
        double_double: None,
        below_exp: None,
    }
}

impl Forms {
    /// The exact form in 128 bits.
    pub fn series(self, form: fn(Wide, Wide) -> Wide) -> Forms {
        Forms { series: Some(form), ..self }
    }

    /// For a series that cancels near the function's zeros: its absolute error at an argument.
    pub fn cancelling(self, error: fn(Wide) -> Wide) -> Forms {
        Forms { error_near_zeros: Some(error), ..self }
    }

    /// The exact form at any precision. Without one, later attempts have only the series.
    pub fn long(self, form: LongForm) -> Forms {
        Forms { long: Some(form), ..self }
    }

    /// An `f64` function that is within `ulp` of the truth, special values included.
    pub fn library(self, ulp: f64, form: fn(f64, f64) -> f64) -> Forms {
        Forms { library: Some(form), library_ulp: ulp, ..self }
    }

    pub fn bits36(self, form: Bits36Form) -> Forms {
        Forms { bits36: Some(form), ..self }
    }

    /// For a function that is `exp(x) - offset`.
    pub fn below_exp(self, offset: f64) -> Forms {
        Forms { below_exp: Some(offset), ..self }
    }

    pub fn double_double(self, form: DoubleDoubleForm) -> Forms {
        Forms { double_double: Some(form), ..self }
    }
}

impl From<Forms> for Function {
    fn from(forms: Forms) -> Function {
        let series = forms.series.expect("every function is declared with a series");
        let approximation = Approximation {
            library: forms.library.expect("every function is declared with a library form"),
            library_ulp: forms.library_ulp,
            bits36: forms.bits36,
            double_double: forms.double_double,
            below_exp: forms.below_exp,
            shape: forms.shape,
        };
        let mut function = Function::real(forms.signature, forms.doc, series)
            .transcendental()
            .shaped(forms.shape)
            .fast(move |call, out| {
                approximation.evaluate(call, out);
                true
            });
        if let Some(form) = forms.long {
            function = function.long(form);
        }
        if let Some(error) = forms.error_near_zeros {
            function = function.cancelling(error);
        }
        function
    }
}
