"""The words by which `genlore init` recognises a column, in English and common European languages.

Each pattern applies to the result of `fold_text`, so it has no capitals or accents.
"""

import re

from genlore_core.tables.transforms.record_linkage import split_name_words


def fold_text(text: str) -> str:
    """Return the words of `text`, without case, accents, apostrophes or punctuation."""
    return " ".join(split_name_words(re.sub(r"[^\w'’\u0300-\u036f]|_", " ", text[:500])))


def _compile_words(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b")


SECTION = _compile_words(r"sections?|sect?|seccion|seccio|secao|sezione|sectie|sektion|sekcja|turma|crn")
_SESSION = (
    r"labs?|laboratory|tutorials?|tut|seminars?|recitation|discussion|practical|cohort|class|stream|period"
    r"|campus|homeroom|session|klasse|klas|kurs|ubung\w*|tutorium|praktikum\w*|seminar\w+|labor\w*|werkgroep"
    r"|classe|clase|td|tp|comision|paralelo|turno"
)
SESSION = _compile_words(_SESSION)
"""Words that mean a section only in some headers: "Lab group", but not "Class year"."""
SESSION_HEADER = re.compile(
    rf"(your |groupe de |grupo de )?({_SESSION})( ({_SESSION}|group"
    r"|gruppe|number|no|name|time|slot|day|code))*"
    rf"|.*\b(which|what|welche[mnr]?|quel(le)?|que|cual|quale|welke)( \w+){{0,2}} ({_SESSION})\b"
    r"(?! (year|standing|level|rank)).*"
)
EXISTING_GROUP = re.compile(r"(.* )?(group|team|equipo|equipe)s?( ?(name|id))?")

AVAILABILITY = _compile_words(
    r"(un)?availab\w+|free|meet\w*|busy|times?|slots?|schedule|when|(in)?dispon\w+|verfugbar\w*|zeit\w*|wann"
    r"|treffen|horarios?|cuando|quand|quando|creneaux?|beschikbaar\w*|wanneer|kiedy"
)
UNAVAILABILITY = _compile_words(
    r"unavailab\w+|busy|not (free|available|able|meet)|unable|cannot"
    r"|cant|conflicts?|(do|does) ?no?t (work|suit)"
    r"|indispon\w+|nicht|keine|no (puedes?|estas?|tienes?|disponibles?)|ocupad\w+|pas|non|niet|nao|nie"
)
TIME_SLOT = re.compile(
    r"\b((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?"
    r"|week(day|end)s?|(morning|afternoon|evening)s?"
    r"|(mon|diens|donners|frei|sams|sonn)tag\w*|mittwoch\w*|(vor|nach)mittags?|abends?|mo|di|mi|do|fr"
    r"|lunes|martes|miercoles|jueves|viernes|sabado|domingo|manana|tarde|lun|mar|mie|jue|vie|mer|jeu|ven"
    r"|(lun|mar|mercre|jeu|vendre|same|lune|marte|mercole|giove|vener)di|dimanche|matin|midi|soir"
    r"|(maan|dins|woens|donder|vrij)dag|(segunda|terca|quarta|quinta|sexta) feira|noon"
    r"|\d\d? ?[ap]m|\d\d?h(\d\d)?|\d\d? uhr|\d\d? [03]0)\b"
)

AVOIDANCE = _compile_words(
    r"not|avoid\w*|never|conflicts?|(do|would|ca)nt|cannot|apart|separate\w*|enem\w+|exclu\w+|nicht|keine\w*"
    r"|vermeid\w+|evit\w+|no (quier\w+|te|desea\w*|pued\w+|trabajar)|pas|non|niet|nao|nie|inte|ikke|unika\w*"
)
FRIENDSHIP = _compile_words(
    r"like|love|want|prefer\w*|friends?|wish\w*|work with|partners?"
    r"|teammates?|request\w*|budd\w+|gerne?|mochte\w*"
    r"|freund\w*|wunsch\w*|quieres?|gustaria|amig\w+|aimer\w+|souhait\w+|amis?|vorresti|graag|gostaria"
)
OTHER_RELATION = _compile_words(
    r"before|previous\w*|already|last (term|year|time)|worked|manager|supervisor|tutor|mentor|leader"
)

PROJECT = _compile_words(
    r"proje[ck]?t\w*|proyectos?|progett[oi]|topics?|them(e|a|en)s?|temas?|temat\w*|sujets?|onderwerp\w*"
    r"|workshops?|electives?|clients?|challenges?"
)
CHOICE = _compile_words(
    r"choices?|choose|picks?|\w*wahl|\w*wunsch|choix|voeux?|opcion|eleccion|scelta|keuze|opcao|wybor"
    r"|(first|second|third|1st|2nd|3rd) pref\w*|pref\w* \d"
)
DISLIKE = _compile_words(
    r"dislik\w+|least|worst|hate|veto|refus\w+|unwilling|wenigsten|menos|moins|meno|minst"
)
BEST = _compile_words(r"most|best|meisten|mas|plus|piu|meest|at least|al menos|au moins")
"""Words beside which `DISLIKE` names the end of a scale, as in "from most to least preferred"."""
INTEREST = _compile_words(r"interes\w+|interet\w*|keen|prefer\w*|like")
RANKING = _compile_words(r"rank\w*|order\w*|\w*reihenfolge|rang\w*|ord[eo]n\w*|ordre|ordina|class(ez|ement)")
RATING = _compile_words(
    r"rat(e|ings?)|scores?|stars|how|bewert\w+|wie|notez|evalu\w+|valor\w+|puntu\w+|califi\w+"
)
SKILL = _compile_words(
    r"skill\w*|experience\w*|confiden\w+|proficien\w+|comfortable"
    r"|familiar|abilit\w+|expertise|good at|strengths?"
    r"|know|tools|\w*kenntnis\w*|\w*erfahrung\w*|fahigkeit\w*|competen\w+|habilidad\w*|experiencia|vaardig\w+"
)
ROLE = _compile_words(r"roles?|roll?en?")

DEMOGRAPHIC = _compile_words(
    r"gender|sex|pronouns?|ethnic\w*|race|racial|minority|urm|international|first gen\w*|disab\w+|religion"
    r"|(first|native|home) language|^language$|geschlecht|genero|genre|sex[eo]|sesso|genere|geslacht|plec|kon"
)
MALE = re.compile(r"m|male|man|men|boy|he( him)?|mannlich|mann|hombre|masculino?|homme|uomo|maschio|homem")
FEMALE = re.compile(
    r"f|w|female|woman|women|girl|she( her)?|weiblich|frau|mujer"
    r"|fem[ei]nino?|femme|donna|femmina|mulher|vrouw"
    r"|kobieta|kvinna|kvinne|nainen"
)
UNDISCLOSED = re.compile(
    r".*\b(not (to )?(say|answer|disclose|specified|stated)|decline\w*|undisclosed|unknown|keine angabe"
    r"|no (decir\w*|responder|contestar)|ne pas)\b.*"
)
ATTRIBUTE = _compile_words(
    r"majors?|program(me)?|degree|discipline|department|dept|faculty"
    r"|school|college|year|level|grade|mark|note"
    r"|nota|gpa|standing|background|field|study|studying|type|site|office|studien\w+|semester|carrera|filiere"
)
"""Headers of the categories that teams usually mix."""
FREE_TEXT = _compile_words(
    r"comments?|anything|notes|remarks?|feedback|describe|explain|tell us|why|kommentar\w*|\w+merkung\w*"
    r"|sonstiges|noch etwas|comment(aire|ario|i)s?|remarques?"
    r"|observacion\w*|algo mas|autre chose|opmerking\w*|uwagi"
)
CONTACT = _compile_words(
    r"phone|mobile|tel\w*fon\w*|zip|post ?code|address|github|discord"
    r"|matri\w+|numero|\w*nummer|duration|consent"
)
YES_OR_NO = re.compile(r"yes|no|y|n|true|false|ja|nein|si|oui|non|sim|nao|nee")
