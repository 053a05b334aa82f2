//! The harness again, as C: what a native build needs around the user's code to repeat one run.
//!
//! The text calls the reproducer's runtime (`fprec_take`, `fprec_fill`, `fprec_put`, `fprec_fail`, `fprec_leave`).
//! A stub gets its symbol from an assembler label, so that it never clashes with how the user declared it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fprec_model::program::{GlobalId, Operand};
use fprec_model::{Id, Span, Type};
use fprec_numerics::Format;
use rucc_sema::Definition;

use crate::Steps;
use crate::ctype::{CType, Declaration, Signature};
use crate::harness::{Call, Output, Plan, Setting, Source};
use crate::linker::Linker;
use crate::lower::{MOST_RETURNED, is_assertion, is_assumption, is_failure, is_nondet};
use crate::parts::Part;

/// No target passes a larger struct by its members.
const LARGEST_IN_REGISTERS: u64 = 64;

#[derive(Clone, Debug, Default)]
pub struct Scaffold {
    /// The file that defines the entry. `text` goes after it, to see its `static` names.
    pub file: String,
    /// It defines the missing functions and variables, and `fprec_run(steps)`.
    pub text: String,
    /// The names of the inputs that `text` takes one by one.
    pub taken: BTreeSet<String>,
    /// The calls that it answers, whatever their inputs are named.
    pub calls: BTreeSet<Span>,
    /// The functions and variables that the code or `text` defines.
    pub symbols: BTreeSet<String>,
}

/// A C string literal. Only plain ASCII stays as it is, so the text cannot end the literal or a comment around it.
pub fn c_string(text: &str) -> String {
    let is_plain = |byte: u8| (byte.is_ascii_graphic() || byte == b' ') && !b"\"\\?".contains(&byte);
    let spell = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    format!("\"{}\"", text.bytes().map(spell).collect::<String>())
}

pub(crate) fn write<'a>(linker: &Linker<'a>, plan: &Plan<'a>) -> Scaffold {
    let entry = plan.entry.preconditions.function;
    let all = linker.codebase.units.iter().flat_map(|unit| unit.by_name.values().map(|&id| unit.declaration(id)));
    let symbols = all.filter(|it| it.has_body() || !it.is_function()).map(|it| it.name().into()).collect();
    let scaffold = Scaffold { file: linker.sources[entry.unit.file].name.clone(), symbols, ..Scaffold::default() };
    let mut writer = Writer { linker, entry, scaffold, objects: BTreeSet::new(), records: BTreeMap::new() };
    writer.interference();
    writer.missing();
    writer.run(plan);
    writer.scaffold
}

struct Writer<'l, 'a> {
    linker: &'l Linker<'a>,
    entry: Declaration<'a>,
    scaffold: Scaffold,
    /// Those that have been given a name.
    objects: BTreeSet<GlobalId>,
    /// The number of each struct that has been declared, by its fields.
    records: BTreeMap<String, usize>,
}

fn spelling(ty: Type) -> String {
    match ty {
        Type::Int(int) if int.bits > 64 => "__int128".into(),
        Type::Int(int) => {
            format!("__{}INT{}_TYPE__", if int.signed { "" } else { "U" }, int.bits.next_power_of_two().max(8))
        }
        Type::Float(Format::Half) => "_Float16".into(),
        Type::Float(Format::BFloat16) => "__bf16".into(),
        Type::Float(Format::Single) => "float".into(),
        Type::Float(Format::Double) | Type::Real => "double".into(),
        Type::Float(Format::X87) => "long double".into(),
        Type::Float(Format::Quad) => "_Float128".into(),
        Type::Bool => "_Bool".into(),
        Type::Pointer => "void *".into(),
    }
}

fn c_type(ty: CType) -> String {
    ty.scalar().map_or_else(|| ty.spelling(), spelling)
}

impl<'a> Writer<'_, 'a> {
    fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.scaffold.text, "{text}");
    }

    fn take(&mut self, name: &str, ty: Type) -> String {
        self.scaffold.taken.insert(name.into());
        format!("FPREC_TAKE({}, {})", spelling(ty), c_string(name))
    }

    /// Everything that the code names and no file defines.
    fn missing(&mut self) {
        let codebase = self.linker.codebase;
        let named = codebase.references.values().flatten().map(|&key| codebase.declaration(key));
        let missing: BTreeMap<_, _> = named
            .filter(|it| if it.is_function() { !it.has_body() } else { it.node().state == Definition::Declared })
            .map(|it| (it.name(), it))
            .collect();
        for (name, declaration) in missing {
            let is_users = !self.linker.sources[declaration.span().file].is_bundled();
            let is_used = self.linker.variables.iter().any(|(variable, _)| variable.name() == name);
            if let Some((head, body)) = declaration.is_function().then(|| self.stub(declaration)).flatten() {
                let calls = self.linker.external_calls.iter().filter(|call| call.0 == name);
                self.scaffold.calls.extend(calls.map(|call| call.1));
                self.scaffold.symbols.insert(name.into());
                self.line(format_args!("{head} FPREC_AS({});\n{head} {{ {body} }}", c_string(name)));
            } else if is_users && is_used && !crate::read::is_standard_object(declaration) {
                let size = declaration.ty().size().unwrap_or(1);
                self.line(format_args!(
                    "FPREC_ALIGNED char fprec_missing_{name}[{size}] FPREC_AS({}) = {{0}};",
                    c_string(name)
                ));
            } else if is_users && !name.starts_with("__builtin") {
                // The library may have it. If not, only code that the entry never reaches needs it.
                self.line(format_args!("#pragma weak {name}"));
            }
        }
    }

    /// The head and the body of a function that stands in for this one.
    fn stub(&mut self, function: Declaration<'a>) -> Option<(String, String)> {
        let (name, signature) = (function.name(), Signature::of(function));
        let (returns, parameters, body) = match name {
            _ if is_assertion(name) || is_assumption(name) => {
                let condition = signature.parameters.first().map_or("int".into(), |&ty| c_type(ty));
                let action = if is_assertion(name) { "fprec_fail(\"an assertion is false\")" } else { "fprec_leave()" };
                ("void".into(), format!("{condition} fprec_holds"), format!("if (!fprec_holds) {action};"))
            }
            "__assert_fail" => return None,
            _ if is_failure(name) => {
                ("void".into(), "void".into(), format!("fprec_fail({});", c_string(&format!("`{name}` is called"))))
            }
            "klee_silent_exit" => ("void".into(), "void".into(), "fprec_leave();".into()),
            "klee_print_expr" | "klee_warning" | "klee_prefer_cex" => ("void".into(), "void".into(), String::new()),
            "klee_make_symbolic" => (
                "void".into(),
                "void *fprec_to, __SIZE_TYPE__ fprec_size".into(),
                "fprec_fill(\"\", fprec_to, fprec_size);".into(),
            ),
            "klee_int" | "klee_range" => (
                "int".into(),
                "void".into(),
                "int fprec_value = 0; fprec_fill(\"\", &fprec_value, sizeof fprec_value); return fprec_value;".into(),
            ),
            _ if is_nondet(name) || matches!(name, "rand" | "getchar" | "getc" | "fgetc") => {
                (self.passed_type(signature.returns), "void".into(), self.result(name, signature.returns))
            }
            _ if self.linker.unknown.contains(name) => {
                let named = signature.parameters.iter().enumerate();
                let parameters: Vec<_> =
                    named.clone().map(|(index, &ty)| format!("{} fprec_{index}", self.passed_type(ty))).collect();
                let written =
                    named.filter(|(_, ty)| ty.pointee().is_some_and(|it| !it.is_const() && it.signature().is_none()));
                let prefix = c_string(&format!("{name}("));
                let fills: String =
                    written.map(|(index, _)| format!("fprec_fill({prefix}, fprec_{index}, -1); ")).collect();
                let body = format!("{fills}fprec_interfere(); {}", self.result(name, signature.returns));
                (
                    self.passed_type(signature.returns),
                    if parameters.is_empty() { "void".into() } else { parameters.join(", ") },
                    body,
                )
            }
            _ => return None,
        };
        Some((format!("{returns} fprec_stub_{name}({parameters})"), body))
    }

    /// A struct may have no name, or none in this file. One with the same scalars is passed in the same way.
    fn passed_type(&mut self, ty: CType) -> String {
        if !ty.is_record() {
            return c_type(ty);
        }
        let (size, mut parts) = (ty.size().unwrap_or(0), Vec::new());
        if size <= LARGEST_IN_REGISTERS {
            Part::whole("", ty).scalars(&|_| false, &mut parts);
        }
        let end = |part: &Part| part.offset + part.ty.size().unwrap_or(0);
        let is_plain =
            parts.iter().all(|part| part.bits.is_none()) && parts.windows(2).all(|it| end(&it[0]) <= it[1].offset);
        let fields: String = match is_plain && !parts.is_empty() {
            true => parts.iter().map(|part| format!("{} at_{}; ", c_type(part.ty), part.offset)).collect(),
            false => format!("char bytes[{size}]; "),
        };
        let count = self.records.len();
        let number = *self.records.entry(fields.clone()).or_insert(count);
        if number == count {
            self.line(format_args!("struct fprec_record_{number} {{ {fields}}};"));
        }
        format!("struct fprec_record_{number}")
    }

    fn result(&mut self, name: &str, ty: CType) -> String {
        let fill = |to: &str, size: u64| format!("fprec_fill({}, {to}, {size});", c_string(name));
        match (ty.scalar(), ty.pointee().and_then(CType::size)) {
            _ if ty.is_void() => String::new(),
            (Some(Type::Pointer), size) => {
                let is_null = self.take(&format!("{name} == NULL"), crate::builder::BYTE);
                let size = size.unwrap_or(1);
                format!(
                    "void *fprec_to = __builtin_calloc(1, {size}); {} return {is_null} ? 0 : fprec_to;",
                    fill("fprec_to", size)
                )
            }
            (Some(scalar), _) => format!("return {};", self.take(name, scalar)),
            (None, _) => {
                format!(
                    "{} fprec_to = {{0}}; {} return fprec_to;",
                    self.passed_type(ty),
                    fill("&fprec_to", ty.size().unwrap_or(0))
                )
            }
        }
    }

    /// What a function without a body does to the globals.
    fn interference(&mut self) {
        if self.linker.unknown.is_empty() {
            return;
        }
        let functions = self.linker.functions.values().flatten();
        let written: BTreeSet<_> = functions
            .filter(|function| function.bundled && function.name == "interference")
            .flat_map(|function| function.inputs.values().map(|input| input.name.as_str()))
            .collect();
        let mut body = String::new();
        for &(variable, object) in self.linker.variables.iter().filter(|_| !written.is_empty()) {
            let parts = self.linker.whole(variable).numbers(written.len() as u64);
            for part in parts.into_iter().flatten().filter(|part| written.contains(part.name.as_str())) {
                let input = crate::lower::any_value(&part, part.ty.scalar().unwrap_or(Type::Bool));
                let store =
                    self.setting(&Setting { object, part, source: Source::Input(input), span: variable.span() });
                let _ = write!(body, "  if (fprec_is_next({})) {}", c_string(&store.0), store.1.trim_start());
            }
        }
        self.line(format_args!("static void fprec_interfere(void) {{\n{body}}}"));
    }

    /// The address of an object, as a `char *`.
    fn address(&mut self, id: GlobalId) -> String {
        let (global, name) = (&self.linker.globals[id], format!("fprec_object_{}", id.index()));
        let variable = self.linker.variables.iter().find(|(_, own)| *own == id).map(|(variable, _)| *variable);
        if let Some(&(holder, offset, inside)) = self.linker.holders.get(&id) {
            return format!("({} - {inside})", self.pointer_at(self.linker.id_of(holder), offset));
        }
        match variable {
            Some(variable) if !variable.is_external() => return format!("(char *)&{}", variable.name()),
            _ if !self.objects.insert(id) => {}
            Some(variable) => self.line(format_args!("extern char {name}[] FPREC_AS({});", c_string(variable.name()))),
            None => {
                self.line(format_args!("static FPREC_ALIGNED char {name}[{}];", global.object.size.max(1)));
                for (offset, initial) in &global.initial {
                    if let fprec_model::program::Initial::Address(target, _) = *initial {
                        let target = self.address(target);
                        self.line(format_args!(
                            "FPREC_AT_START({name}_{offset}) {{ *(char **)({name} + {offset}) = {target}; }}"
                        ));
                    }
                }
            }
        }
        name
    }

    fn output_address(&mut self, output: &Output) -> String {
        match output.pointer {
            Some((holder, offset)) => self.pointer_at(holder, offset),
            None => self.address(output.object),
        }
    }

    fn pointer_at(&mut self, holder: GlobalId, offset: u64) -> String {
        format!("*(char **)({} + {offset})", self.address(holder))
    }

    fn value(&mut self, source: &Source) -> String {
        match *source {
            Source::Input(ref input) | Source::Moved(ref input, _) => self.take(&input.name, input.ty),
            Source::Address(Operand::Global(id)) => format!("(void *){}", self.address(id)),
            Source::Address(Operand::Null) => "(void *)0".into(),
            Source::Address(_) => "(void *)fprec_callback".into(),
            Source::Number(_, number) => number.to_string(),
        }
    }

    /// The part's name, and a statement that sets it.
    fn setting(&mut self, Setting { object, part, source, .. }: &Setting) -> (String, String) {
        // A `static` of another file has no name here. It keeps its initialiser.
        let is_hidden =
            |variable: &Declaration| !variable.is_external() && variable.unit.index != self.entry.unit.index;
        if self.linker.variables.iter().any(|(variable, id)| id == object && is_hidden(variable)) {
            return (part.name.clone(), ";\n".into());
        }
        let (place, value) = (format!("{} + {}", self.address(*object), part.offset), self.value(source));
        let statement = match part.bits {
            _ if let Source::Moved(_, new) = *source => {
                format!("  if ({value}) {{ FPREC_SET(void *, {place}, {}); }}\n", self.value(&Source::Address(new)))
            }
            Some(bits) => format!("  fprec_put({place}, {}, {}, {value});\n", bits.shift, bits.width),
            None => format!("  FPREC_SET({}, {place}, {value});\n", c_type(part.ty)),
        };
        (part.name.clone(), statement)
    }

    fn settings(&mut self, settings: &[Setting]) -> String {
        settings.iter().map(|setting| self.setting(setting).1).collect()
    }

    /// Passes each of `outputs`, and the result, to `FPREC_OUTPUT`.
    fn call(&mut self, call: &Call<'a>, outputs: Option<&[Output<'a>]>) -> String {
        let function = call.preconditions.function;
        let (mut text, mut arguments) = (String::new(), Vec::new());
        for (index, (parameter, (source, settings))) in function.parameters().zip(&call.arguments).enumerate() {
            let (ty, value) = (parameter.ty(), self.value(source));
            let held = spelling(ty.scalar().unwrap_or(Type::Pointer));
            let _ = write!(text, "  {held} fprec_{index} = {value};\n{}", self.settings(settings));
            arguments.push(if ty.is_record() {
                format!("*({} *)fprec_{index}", ty.spelling())
            } else {
                format!("fprec_{index}")
            });
        }
        let mut name = function.name().to_owned();
        if function.unit.index != self.entry.unit.index {
            let Signature { parameters, returns, .. } = Signature::of(function);
            let parameters = parameters.into_iter().map(c_type).collect::<Vec<_>>().join(", ");
            self.line(format_args!("{} fprec_init({parameters}) FPREC_AS({});", c_type(returns), c_string(&name)));
            name = "fprec_init".into();
        }
        text += &self.settings(&call.globals);
        let (returns, call) = (Signature::of(function).returns, format!("{name}({})", arguments.join(", ")));
        let Some(outputs) = outputs else { return format!("{text}  {call};\n") };
        // Under another name, `main` no longer returns 0 by running off its end.
        let has_result = !returns.is_void() && function.name() != "main";
        let _ = match !has_result {
            true => writeln!(text, "  {call};"),
            false => writeln!(text, "  __auto_type fprec_result = {call};\n  (void)fprec_result;"),
        };
        let returned = has_result.then(|| Part::whole("return", returns).numbers(MOST_RETURNED)).flatten();
        let returned = returned.into_iter().flatten().map(|part| ("(char *)&fprec_result".to_owned(), part));
        let written: Vec<_> = outputs.iter().map(|output| (self.output_address(output), output.part.clone())).collect();
        for (object, part) in returned.chain(written).filter(|(_, part)| part.bits.is_none() && part.ty.is_number()) {
            let _ = writeln!(
                text,
                "  FPREC_OUTPUT({}, {}, {object} + {});",
                c_type(part.ty),
                c_string(&part.name),
                part.offset
            );
        }
        text
    }

    fn run(&mut self, plan: &Plan<'a>) {
        let once = self.settings(&plan.once);
        let init = plan.init.as_ref().map(|init| format!("  {{\n{}  }}\n", self.call(init, None))).unwrap_or_default();
        let step = self.call(&plan.entry, Some(&plan.outputs));
        self.line(format_args!("\nstatic void fprec_step(void) {{\n{step}}}\n"));
        let steps =
            if plan.steps == Steps::Count(1) { "(void)fprec_steps;" } else { "while (--fprec_steps) fprec_step();" };
        self.line(format_args!(
            "static void fprec_run(unsigned long long fprec_steps) {{\n{once}{init}  fprec_step();\n  {steps}\n}}"
        ));
    }
}
