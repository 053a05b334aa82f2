//! From tokens to a typed tree.

use fprec_model::Sources;
use rucc_base::Interner;
use rucc_diag::Diagnostic;
use rucc_lex::{Convert, Keywords, PpToken};
use rucc_sema::{Checker, DeclId, Tast};
use rucc_types::{RecordId, TypeKind, Types};
use rustc_hash::FxHashMap;

use super::is_standard;
use super::preprocess::{Reader, first_error};
use super::tokens::Tokens;
use crate::{Error, Result};

const MOST_MEMBERS: u64 = 1 << 18;

/// Also gives the values of the enumerators at file scope, which the tree does not keep.
pub fn parse(
    tokens: &Tokens,
    keywords: &Keywords,
    reader: &Reader,
    sources: &Sources,
) -> Result<(Tast, Types, FxHashMap<String, i128>)> {
    let Reader { std, gnu, build, ref target, .. } = *reader;
    let short_enums = build.target.has_short_enums() && build.defines.iter().all(|it| it != crate::Build::WIDE_ENUMS);
    let names = &tokens.names;
    // The lookups of enumerators have no place, and may fail.
    let check = |diagnostics: &[Diagnostic]| match first_error(diagnostics).filter(|error| !error.span.is_dummy()) {
        Some(error) => Err(Error::at(tokens.span(error.span), sources, &error.message)),
        None => Ok(()),
    };
    let numbered = (0..)
        .zip(&tokens.list)
        .map(|(index, token)| PpToken { span: rucc_diag::Span::new(index, index + 1), ..token.pp });
    let context = Convert { keywords, interner: names, target, std, gnu, pedantic: false };
    let (converted, diagnostics) = rucc_lex::convert(&numbered.collect::<Vec<_>>(), &context);
    check(&diagnostics)?;

    let type_names: Vec<_> = target.type_names().iter().filter_map(|(name, _)| names.find(name)).collect();
    let context = rucc_parse::Context { gnu, type_names: &type_names, ..rucc_parse::Context::new(names, std) };
    let mut parsed = rucc_parse::parse(&converted, context);
    check(&parsed.diagnostics)?;

    let mut mention = |name| (name, parsed.ast.expr(rucc_ast::Expr::Name(name), rucc_diag::Span::DUMMY));
    let mentions: Vec<_> = enumerator_names(tokens).map(&mut mention).collect();
    let type_check = |no_builtin: Option<&[String]>| {
        let (builtins, no_builtin) = (no_builtin.is_some(), no_builtin.unwrap_or_default());
        let context = rucc_sema::Context::new(names, target, std);
        let context = rucc_sema::Context { gnu, short_enums, permissive: true, builtins, no_builtin, ..context };
        let mut checker = Checker::new(&parsed.ast, context);
        checker.check_unit();
        parsed.weak_pragmas.iter().for_each(|weak| checker.pragma_weak(weak.name, weak.target, weak.span));
        let value = |&(name, mention)| {
            let expression = checker.check_expr(mention);
            Some((names.resolve(name).to_string(), checker.eval_integer(expression).ok()?))
        };
        let enumerators = mentions.iter().filter_map(value).collect();
        (checker.finish(), enumerators)
    };
    // Without built-ins, calls such as `ceil(0.1)` are not folded, and a user's own `fabs` is respected.
    let (mut checked, mut enumerators) = type_check(None);
    if let Some(declared) = declared_if_any_is_not(&checked.tast, &checked.types, names) {
        (checked, enumerators) = type_check(Some(&declared));
    }
    check(&checked.diagnostics)?;
    check_records(&checked.types, tokens, sources)?;
    super::overrides::apply(&parsed.ast, &mut checked.tast, &checked.types, target, names).map_err(|span| {
        Error::at(tokens.span(span), sources, "the designators of this initialiser are not supported")
    })?;
    Ok((checked.tast, checked.types, enumerators))
}

/// As with GCC, a library function that is called without a prototype has its usual type. If there is such a call,
/// this gives the other names, which must not be taken for built-ins.
fn declared_if_any_is_not(tree: &Tast, types: &Types, names: &Interner) -> Option<Vec<String>> {
    let name = |id: DeclId| tree[id].name.map_or("", |name| names.resolve(name));
    let is_undeclared = |&&id: &&DeclId| {
        let is_bare = matches!(types.kind(tree[id].ty), TypeKind::Function(ty) if !types.signature(ty).prototyped);
        is_bare && tree[id].body.is_none() && is_standard(name(id))
    };
    let (undeclared, declared): (Vec<&DeclId>, Vec<_>) = tree.top_level().iter().partition(is_undeclared);
    (!undeclared.is_empty()).then(|| declared.into_iter().map(|&id| name(id).into()).collect())
}

/// A few lines can nest records to an exponential number of members, which no walk would finish.
fn check_records(types: &Types, tokens: &Tokens, sources: &Sources) -> Result<()> {
    fn members(types: &Types, record: RecordId, known: &mut FxHashMap<RecordId, u64>) -> u64 {
        if let Some(&count) = known.get(&record) {
            return count;
        }
        let counts = types.record_info(record).fields.iter().map(|field| {
            let elements = std::iter::successors(Some(field.ty), |&ty| rucc_types::element(types, ty));
            match types.kind(types.canonical(elements.last().unwrap_or(field.ty))) {
                TypeKind::Record(inner) => members(types, inner, known),
                _ => 1,
            }
        });
        let count = counts.fold(1, u64::saturating_add);
        known.insert(record, count);
        count
    }
    let mut known = FxHashMap::default();
    let Some((_, record)) = types.records().find(|record| members(types, record.0, &mut known) > MOST_MEMBERS) else {
        return Ok(());
    };
    let tag = tokens.list.iter().find(|token| token.pp.value == record.tag).unwrap_or(&tokens.list[0]);
    Err(Error::at(tag.span, sources, format!("a struct or union may have at most {MOST_MEMBERS} members in all")))
}

fn enumerator_names(tokens: &Tokens) -> impl Iterator<Item = rucc_base::Symbol> {
    let keywords = (0..tokens.list.len()).filter(|&index| tokens.at(index) == "enum");
    let openers = keywords.filter_map(|index| (index + 1..index + 3).find(|&next| tokens.at(next) == "{"));
    openers.flat_map(|opener| tokens.items(opener)).filter_map(|item| tokens.list[item.start].pp.value)
}
