"""Stop lists: those of Stopwords ISO, and model-written ones for Albanian, Macedonian and Serbian."""

from collections.abc import Mapping

import stopwordsiso

_MACEDONIAN = """
    а ако ама би бидејќи биде бидат бил била биле било бев беа беше без ве веќе ви вие во врз ваш ги го да
    дали дека до додека досега дури друг друга други е еден една едно за заради затоа зашто зошто зад и или
    им има имаат имаше исто итн ја јас каде како каков кај кога кое кои кој која кон колку крај ли ме меѓу
    меѓутоа ми многу може можат мора мој моја му на над нас наш наша нашата нашите не нè него негов негова
    неговата неговиот неговите неа нејзе нејзин нејзината нејзиниот некој некоја некои некое нема нешто ни
    нив нивна нивната нивните нивниот ние низ ниту ништо но ова оваа овде овие овој од околу она онаа оние
    оној освен откако па пак по под покрај помеѓу поради после потоа пред преку при против сам само свој
    своја својата своите својот своето се сè сега секој секоја сепак си сите сме со според сте сум таа така
    таму те ти тие тоа тогаш тој треба тука туку ќе уште чиј што ѝ
"""
_ALBANIAN = """
    ai ajo ata ato apo as aty bërë cila cilat cilën cili cilin cilët çdo çfarë deri derisa dhe disa do duhet
    duke dy edhe është eshte gjatë gjithashtu gjitha gjithë i e ia ishin ishte iu ja jam janë jemi jetë jo
    ju ka kam kanë kemi ketë kishte kjo ku kur kush ky këta këtij këto këtë këtu kësaj kështu la le lidhur
    me mbi megjithatë mes mirëpo mos mu mund më na ndaj ndërkohë ndërmjet ndërsa ne nga një nje nuk në nën
    nëse ose pa para pas pasi per po por prej përmes për që qe qenë rreth sa saj se sepse shumë si sipas siç
    sot së ta tani te tek tha thotë thënë ti tij tjera tjerë tjetër tonë tyre të u unë vetë vetëm
"""
_SERBIAN = """
    а ако али баш без би био бих била били било бити биће већ вам вас ви више врло га где да дакле до док
    други дуж ево за зато зашто због и иако из изнад између или им има имају ипак исто их ја је један једна
    једно јер јесте јој још ју к ка кад када како као каже кога код која које којег којем који којим којима
    којих којој коју колико кроз ли ме међу међутим мене ми много мог могу може мој моја мора му на над
    након нам нас наш наша наше не него нека неки неко нема нешто ни није нису нити ништа њега његов његова
    његове њен њена њих о ова овај ове овим ово овог овом ову од око он она онда они оно осим па пак по под
    поред после пошто пре према пред преко при против рекао рекла с са сад сада сам само сва сваки све свим
    свих свог свој своје својим своју се себе си смо сте су та тада тај тако такође тамо те тек ти тим то
    тога током том томе треба ту у уз ће ћемо чак што шта
    бисте ваш ваша ваше вашег данас два две двоје имала имали имао јуче кажу могао могла можда можемо можете
    некада неке неких немају овако ових пет поново прво својих тог тих три увек четири
"""
_SERBIAN_LATIN = _SERBIAN.translate(
    str.maketrans("абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš")
    | {ord("љ"): "lj", ord("њ"): "nj"}
)
_OWN_LISTS = {"mk": _MACEDONIAN, "sq": _ALBANIAN, "sr": _SERBIAN + _SERBIAN_LATIN}
# Stopwords ISO lists these nouns, which names need: `interest rates`, `United States`, `empleo`.
_LISTED_NOUNS = """
    act bill case cases computer fire goods home index information interest microsoft research state states
    web work world acuerdo empleo estado estados poder trabajo valor
"""
_LANGUAGE_CODES = {
    "albanian": "sq",
    "arabic": "ar",
    "bulgarian": "bg",
    "catalan": "ca",
    "chinese": "zh",
    "croatian": "hr",
    "danish": "da",
    "dutch": "nl",
    "english": "en",
    "finnish": "fi",
    "french": "fr",
    "german": "de",
    "greek": "el",
    "hungarian": "hu",
    "italian": "it",
    "macedonian": "mk",
    "norwegian": "no",
    "portuguese": "pt",
    "romanian": "ro",
    "russian": "ru",
    "serbian": "sr",
    "spanish": "es",
    "swedish": "sv",
    "turkish": "tr",
}
"""The language names that `--stem`, scikit-learn and NLTK use."""


def get_stop_list_languages() -> list[str]:
    return sorted({*stopwordsiso.langs(), *_OWN_LISTS})


def get_stop_list(language: str) -> set[str]:
    """Return the stop words of a language code or English name, or an empty set if there is no list."""
    code = _LANGUAGE_CODES.get(language.lower(), language.lower())
    return set(_OWN_LISTS[code].split()) if code in _OWN_LISTS else stopwordsiso.stopwords(code)


def detect_function_words(word_counts: Mapping[str, int]) -> set[str]:
    """Return the list that covers most occurrences. A language without a list gets a related language's."""
    best = max(
        map(get_stop_list, get_stop_list_languages()),
        key=lambda stop_list: sum(word_counts[word] for word in word_counts.keys() & stop_list),
    )
    return best - set(_LISTED_NOUNS.split())
