! Named ranges for Fortran. Compile this file with the program (and link -ldl before glibc 2.34); the calls do
! nothing unless the program is being profiled.
!
!   use proflib
!   call proflib_range_push('solve')
!   ...
!   call proflib_range_pop()
!
! Ranges nest, and belong to the calling thread. Trailing blanks are dropped from the name.
module proflib
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: proflib_range_push, proflib_range_pop

  interface
    type(c_ptr) function dlopen(path, flags) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: flags
    end function

    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    subroutine push_function(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine pop_function() bind(c)
    end subroutine
  end interface

  logical, volatile :: searched = .false.
  type(c_funptr), volatile :: push_address = c_null_funptr, pop_address = c_null_funptr

contains

  subroutine proflib_range_push(name)
    character(*), intent(in) :: name
    procedure(push_function), pointer :: push

    if (.not. searched) call search_tools()
    if (.not. c_associated(push_address)) return
    call c_f_procpointer(push_address, push)
    call push(trim(name)//c_null_char)
  end subroutine

  subroutine proflib_range_pop()
    procedure(pop_function), pointer :: pop

    if (.not. c_associated(pop_address)) return
    call c_f_procpointer(pop_address, pop)
    call pop()
  end subroutine

  ! Looks in the libraries of ACC_PROFLIB that are loaded.
  subroutine search_tools()
    integer(c_int), parameter :: rtld_lazy = 1, rtld_noload = 4
    character(:), allocatable :: list
    type(c_ptr) :: library
    integer :: length, separator

    call get_environment_variable('ACC_PROFLIB', length=length)
    allocate (character(length) :: list)
    if (length > 0) call get_environment_variable('ACC_PROFLIB', list)
    list = list//';'
    do while (len(list) > 0 .and. .not. c_associated(push_address))
      separator = index(list, ';')
      library = dlopen(trim(adjustl(list(:separator - 1)))//c_null_char, ior(rtld_lazy, rtld_noload))
      if (c_associated(library)) then
        pop_address = dlsym(library, 'proflib_range_pop'//c_null_char)
        push_address = dlsym(library, 'proflib_range_push'//c_null_char)
      end if
      list = list(separator + 1:)
    end do
    searched = .true.
  end subroutine
end module
